package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

func TestCheckUpgradesExamples(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the API got %s %s", r.Method, r.URL)
	}))
	t.Cleanup(api.Close)
	l := newLab(t, files{
		"provider/provider.tf": "terraform {\n  required_providers {\n" +
			"    sample = { source = \"example.com/acme/sample\" }\n  }\n}\n",
		"resources/sample_token/resource.tf": `resource "sample_token" "a" { name = "a" }`,
		"resources/sample_token/import.sh":   "terraform import sample_token.a a",
		// Only the provider's schema says that the phrase is a secret, and only the new state holds it.
		"resources/sample_token/secret.tf": `resource "sample_token" "a" { name = "a" }
			resource "sample_fault" "a" {
			  mode   = "leak"
			  from   = "2.1.0"
			  until  = "2.2.0"
			  phrase = upper("correct horse")
			}`,
		"resources/sample_queue/resource.tf": fmt.Sprintf("provider \"sample\" { endpoint = %q }\n", api.URL) +
			`resource "sample_queue" "a" { name = "a" }`,
		// It fails only where a file that the apply made is still there.
		"resources/file/resource.tf": `resource "terraform_data" "a" {
			  provisioner "local-exec" { command = "touch made" }
			}
			data "sample_fault" "a" {
			  mode    = fileexists("made") ? "error" : "none"
			  message = "found the file"
			  from    = "2.1.0"
			  until   = "2.2.0"
			}`,
	})
	before := l.contents(l.dir)
	// A local build is not bisected if the baseline is the newest release, which keeps this test short.
	cases, statuses := l.check(2, "--candidate", localBuild("2.1.0"), "--apply",
		"--case", "resources/sample_queue", "--case", "resources/file", "--case", "resources/sample_token/secret.tf")
	if diff := cmp.Diff(map[string]report.Status{
		"resources/sample_queue": report.Untestable, "resources/file": report.Regressed,
		"resources/sample_token/secret.tf": report.Regressed,
	}, statuses); diff != "" {
		t.Fatal(diff, cases)
	}
	if c := cases["resources/sample_queue"]; *c.UpgradeTested || !c.StoppedAtFence ||
		!strings.Contains(c.Reason, "cannot finish its apply behind the fence") {
		t.Errorf("got %+v", c)
	}
	if c := cases["resources/sample_token/secret.tf"]; !strings.Contains(c.Reason, "panic") || !*c.UpgradeTested {
		t.Errorf("got %+v", c)
	}
	for path := range l.contents(filepath.Join(l.cache, "runs")) {
		if filepath.Ext(path) != "" && strings.Contains(read(t, path), "CORRECT HORSE") {
			t.Errorf("%s holds the secret", path)
		}
	}

	const name = "resources/sample_token/resource.tf"
	cases, _ = l.check(2, "--candidate", "2.2.0", "--baseline", "2.0.0", "--apply", "--case", name)
	found := cases[name].Bisect
	if found == nil || *found.Introduced != "2.1.0" || *found.Fixed != "2.3.0" || found.Subject != "example.com/acme/sample" {
		t.Fatalf("got %+v", cases)
	}
	suggested, err := shellquote.Split(found.Invocation)
	l.must(err)
	suggested[2] = strings.Replace(suggested[2], "~", l.home, 1) // as a shell would
	l.start(suggested[1:]...).exits(2).says("sample_token.a must be replaced", "Introduced in 2.1.0")
	if !maps.Equal(before, l.contents(l.dir)) {
		t.Error("the examples changed")
	}
}

func TestRunHonoursACaseFile(t *testing.T) {
	l := newLab(t, files{
		"main.tf": pinned("1.0.0") + "variable \"mode\" {}\nresource \"sample_fault\" \"a\" {\n" +
			"mode = var.mode\nmessage = \"x\"\nuntil = \"1.1.0\"\n}\n",
		"tfbisect.hcl": "apply = true\nvars = { mode = \"panic\" }\n",
	})
	r := l.run("--versions", "< 1.2.0").exits(0).report()
	if !r.Fenced || *r.Fixed != "1.1.0" || !strings.Contains(strings.Join(r.Notes, ""), "tfbisect.hcl: apply, vars.") {
		t.Errorf("got %+v", r)
	}
	l.run("--bad", "1.0.0", "--var", "mode=none").exits(2)
}

func TestARecordingHasNoUpgradeTest(t *testing.T) {
	l := newLab(t, nil)
	l.newCloud(`data "sample_topic" "it" { name = "odd" }`, "odd")
	file, cases := l.record("plan"), filepath.Join(l.home, "cases")
	l.must(os.MkdirAll(filepath.Join(cases, "issues"), 0o700))
	l.must(os.Rename(file, filepath.Join(cases, "issues", "7.tfrec")))
	l.start("check", cases, "--mirror", mirror, "--baseline", "1.6.0", "--candidate", "1.7.0", "--apply").exits(0).
		says("issues/7.tfrec: fixed, upgrade not tested", "its own command only")
}

func TestCheckRunsCopiesOfExamplesThatLackSomething(t *testing.T) {
	l := newLab(t, files{
		"resources/sample_token/resource.tf": `resource "sample_token" "a" { name = absent_user.u.name }
			resource "absent_user" "u" {}`,
		// Only the schema says that the delay is a number.
		"data-sources/sample_fault/data-source.tf": `data "sample_fault" "a" {
			  mode     = "none"
			  delay_ms = var.delay
			}`,
		"resources/sample_host/resource.tf": `resource "sample_host" "a" {
			  count = var.disabled ? 0 : 1
			  name  = "a"
			}`,
	})
	before := l.contents(l.dir)
	var check report.Check
	p := l.start("check", l.dir, "--mirror", mirror, "--format", "json",
		"--candidate", localBuild("1.2.0"), "--baseline", "1.1.0").exits(1)
	l.must(json.Unmarshal([]byte(p.stdout.String()), &check))
	got := map[string]string{}
	for _, c := range check.Cases {
		got[c.Name] = fmt.Sprint(c.Status, " ", c.LeftOut, " ", c.StandIns)
	}
	if diff := cmp.Diff(map[string]string{
		"resources/sample_token":    "passing [absent_user.u] [absent_user.u.name]",
		"data-sources/sample_fault": "passing [] [var.delay]",
		"resources/sample_host":     "untestable [] [var.disabled]",
	}, got); diff != "" {
		t.Fatal(diff, check.Cases)
	}
	covered := check.Coverage[0]
	if fmt.Sprint(covered.Applied, covered.Planned, covered.NotReached) != "[] [data.sample_fault sample_token] [sample_host]" ||
		!slices.Contains(covered.NoCase, "sample_queue") || !slices.Contains(covered.NoCase, "ephemeral.sample_lease") {
		t.Errorf("got %+v", covered)
	}
	if !maps.Equal(before, l.contents(l.dir)) {
		t.Error("the examples changed")
	}
}
