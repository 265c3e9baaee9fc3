package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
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
	for name, c := range map[string]struct{ noData, want string }{
		"learnt":     {"", `Get \"nowhere:[redacted]\": unsupported`},
		"not learnt": {"1", `Get \"[redacted]\": unsupported`},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, files{"main.tf": pinned("1.6.0") + leasing})
			l.env = append(l.env, "SAMPLE_NO_PROTOCOL_DATA="+c.noData)
			l.run("--versions", "1.6.0", "--match", "authenticating").exits(0).says(c.want).holdsNo("leased-", l.cache)
		})
	}
}

// The provider echoes a value that is in no input, as it would a password that has been changed outside Terraform.
func TestALargeConfigurationMasksTheFreeValuesOfABlockWithASecret(t *testing.T) {
	l := newLab(t, files{
		"main.tf": pinned("1.6.0") + `resource "terraform_data" "many" { count = 60 }
			resource "sample_fault" "it" { mode = "none" }`,
		"terraform.tfstate": stateOf("sample_fault.it", `{"id":"a","mode":"echo","message":"refused $ECHOED here"}`),
	})
	l.env = append(l.env, "ECHOED=rotated-42")
	l.run("--versions", "1.6.0").exits(0).says("refused [redacted] here").holdsNo("rotated-42", l.cache)
}

func TestFreeValuesAreMaskedIfAFetchedSecretIsNotLearnt(t *testing.T) {
	l := newLab(t, fetching(t, "sesame-42", refusing("data", "panic", "data.sample_probe.it.hidden")))
	l.env = append(l.env, "SAMPLE_NO_PROTOCOL_DATA=1")
	l.run("--versions", "1.6.0", "--verbose").exits(0).
		says("refused [redacted] after 200 OK [redacted]", "main.raiseFault").holdsNo("sesame", l.cache)
}

func TestWhatAProviderMakesOfASecretIsMasked(t *testing.T) {
	const secret = "Sesame-Opens-The-Cave-42"
	for name, c := range map[string]struct{ secret, echoed string }{
		"a short one":  {"731", "731"},
		"a digest":     {secret, fmt.Sprintf("%x", sha256.Sum256([]byte(secret)))},
		"another case": {secret, strings.ToUpper(secret)},
		"a part":       {secret, secret[5:20]},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, fault("1.6.0", `mode = "panic"`, `phrase = "`+c.secret+`"`, `message = "refused $ECHOED here"`))
			l.env = append(l.env, "ECHOED="+c.echoed)
			l.run("--versions", "1.6.0").exits(0).says("refused [redacted] here").holdsNo("refused "+c.echoed, l.cache)
		})
	}
}
