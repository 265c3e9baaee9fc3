package main

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

// fetching is a configuration in which data.sample_probe.it.hidden is a secret that only a server knows.
func fetching(t *testing.T, secret, rest string) files {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Hidden", secret)
		_, _ = fmt.Fprint(w, "plain-reply-7")
	}))
	t.Cleanup(server.Close)
	return files{"main.tf": pinned("1.6.0") + fmt.Sprintf("data \"sample_probe\" \"it\" { url = %q }\n", server.URL) + rest}
}

func refusing(block, mode, expression string) string {
	return fmt.Sprintf("%s \"sample_fault\" \"it\" {\nmode = %q\n"+
		"message = \"refused ${%s} after ${data.sample_probe.it.reply}\"\n}\n", block, mode, expression)
}

func TestASecretThatIsFetchedDuringTheRunIsMasked(t *testing.T) {
	const hidden, want = "data.sample_probe.it.hidden", "refused [redacted] after 200 OK plain-reply-7"
	for name, c := range map[string]struct {
		secret, rest string
		flags        []string
	}{
		"an error":       {"open sesame", refusing("data", "error", hidden), nil},
		"a panic":        {"sesame", refusing("data", "panic", hidden), []string{"--verbose"}},
		"a script":       {"sesame", refusing("data", "error", hidden), []string{"--verbose", "--script", "terraform plan"}},
		"a JSON's field": {`{"word":"sesame"}`, refusing("data", "error", "jsondecode("+hidden+").word"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, fetching(t, c.secret, c.rest))
			l.run(append(c.flags, "--versions", "1.6.0")...).exits(0).says(want).holdsNo("sesame", l.cache)
		})
	}
}

const leasing = `ephemeral "sample_lease" "it" {}
	provider "sample" {
	  alias    = "leased"
	  auth_url = "nowhere:${ephemeral.sample_lease.it.value}"
	}
	resource "sample_token" "it" {
	  provider = sample.leased
	  name     = "a"
	}`

func TestAnEphemeralValueIsMasked(t *testing.T) {
	l := newLab(t, files{"main.tf": pinned("1.6.0") + leasing})
	l.run("--versions", "1.6.0", "--match", "authenticating").exits(0).
		says(`Get \"nowhere:[redacted]\": unsupported`).holdsNo("leased-", l.cache)
}

// Many answers come at once, in a large configuration, and each secret is a plain word.
func TestEveryOneOfManyFetchedSecretsIsMasked(t *testing.T) {
	const count = 80
	wordOf := func(i int) string { return fmt.Sprintf("se%c%csame", 'a'+i/26, 'a'+i%26) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i, _ := strconv.Atoi(r.URL.RawQuery)
		w.Header().Set("Hidden", wordOf(i))
	}))
	t.Cleanup(server.Close)
	l := newLab(t, files{"main.tf": pinned("1.6.0") + fmt.Sprintf(`data "sample_probe" "many" {
		  count = %d
		  url   = "%s?${count.index}"
		}
		data "sample_fault" "it" {
		  mode    = "error"
		  message = "refused ${join(" and ", data.sample_probe.many[*].hidden)}"
		}`, count, server.URL)})
	result := l.run("--versions", "1.6.0").exits(0).says("refused [redacted] and [redacted]")
	for i := range count {
		result.holdsNo(wordOf(i), l.cache)
	}
}

func TestAFetchedSecretThatAScriptPrintsIsMasked(t *testing.T) {
	testbed.NeedShell(t)
	l := newLab(t, fetching(t, "sesame", "output \"it\" {\nsensitive = true\nvalue = data.sample_probe.it.hidden\n}"))
	const script = `terraform apply -auto-approve >/dev/null; echo "got $(terraform output -raw it) now"; exit 1`
	l.run("--versions", "1.6.0", "--verbose", "--script", script).exits(0).
		says("got [redacted] now").holdsNo("sesame", l.cache)
}

// scripted fails with the word that a script has given.
var scripted = files{"main.tf": pinned("1.6.0") + `variable "word" {
	  sensitive = true
	}
	data "sample_fault" "it" {
	  mode    = "error"
	  message = "refused ${var.word} here"
	}`}

func TestAVariableInAFileThatAScriptWritesIsMasked(t *testing.T) {
	testbed.NeedShell(t)
	const write = `echo "word = \"$(echo ses)ame\"" >`
	for name, script := range map[string]string{
		"named":           write + "v; terraform plan -var-file=v; rm v; exit 1",
		"read unasked":    write + "v.auto.tfvars; terraform plan",
		"in TF_CLI_ARGS":  write + "v; TF_CLI_ARGS='-var-file v' terraform plan",
		"after -chdir=..": write + "v; mkdir below; cd below; terraform -chdir=.. plan -var-file=v",
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, scripted)
			l.run("--versions", "1.6.0", "--verbose", "--script", script).exits(0).
				says("refused [redacted] here").holdsNo("sesame", l.cache)
		})
	}
}

func TestAVariableThatAScriptTracesIsMasked(t *testing.T) {
	testbed.NeedShell(t)
	l := newLab(t, scripted)
	const script = `word=$(echo ses)ame; set -x; export TF_VAR_word=$word; sleep 0.2; terraform plan`
	l.run("--versions", "1.6.0", "--verbose", "--script", script).exits(0).
		says("+ export TF_VAR_word=[redacted]", "refused [redacted] here").holdsNo("sesame", l.cache)
}

func TestWhatAProviderMakesOfASecretIsMasked(t *testing.T) {
	const secret = "Sesame-Opens-The-Cave-42"
	for name, c := range map[string]struct{ secret, echoed string }{
		"a short one":  {"731", "731"},
		"a digest":     {secret, fmt.Sprintf("%x", sha256.Sum256([]byte(secret)))},
		"another case": {secret, strings.ToUpper(secret)},
		"a part":       {secret, secret[5:20]},
		"a piece":      {"p4ssw0r/d@Of#Mine", "p4ssw0r"},
		"in base32":    {"sesame42", base32.StdEncoding.EncodeToString([]byte("sesame42"))},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, fault("1.6.0", `mode = "panic"`, `phrase = "`+c.secret+`"`, `message = "refused $ECHOED here"`))
			l.env = append(l.env, "ECHOED="+c.echoed)
			l.run("--versions", "1.6.0").exits(0).says("refused [redacted] here").holdsNo("refused "+c.echoed, l.cache)
		})
	}
}
