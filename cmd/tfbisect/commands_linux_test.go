package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func TestValidateNeedsNoVariablesAndNoState(t *testing.T) {
	l := newLab(t, files{"main.tf": pinned("1.5.0") + `
		terraform {
		  backend "http" { address = "http://127.0.0.1:9/state" }
		}
		variable "zone" { type = string }
		resource "sample_cluster" "c" {
		  name = "c"
		  zone = var.zone
		}`})
	r := l.finds("1.4.0 good [1.5.0 1.5.1] good 1.6.0", "--versions", ">= 1.4, <= 1.6.0", "--", "validate")
	if r.Command != "validate" || probeOf(r, "1.6.0").Reason != "the validation ran to its end" {
		t.Errorf("got %s, and %+v", r.Command, probeOf(r, "1.6.0"))
	}
}

func TestImportWritesOnlyTheSandboxsState(t *testing.T) {
	l := newLab(t, files{"main.tf": pinned("1.4.0") + `resource "sample_queue" "q" { name = "q" }`})
	l.run("--bad", "1.4.0", "--", "import", "sample_queue.q", "q").exits(2).says("the import ran to its end")
	if _, err := os.Stat(filepath.Join(l.dir, "terraform.tfstate")); err == nil {
		t.Error("the import wrote a state")
	}
}

func TestGeneratedConfigurationStaysInTheSandbox(t *testing.T) {
	l := newLab(t, files{"main.tf": pinned("1.4.0") + "import {\n  to = sample_queue.q\n  id = \"q\"\n}\n"})
	out := filepath.Join(l.home, "generated.tf")
	l.run("--bad", "1.4.0", "--", "plan", "-generate-config-out", out).exits(2).says("the plan ran to its end")
	for _, option := range []string{"-state-out=" + out, "-backup=" + out, "-out=" + out} {
		l.run("--", "apply", option).exits(1)
	}
	if _, err := os.Stat(out); err == nil {
		t.Error("a file was written outside the sandbox")
	}
}

func TestTestsRunBehindTheFence(t *testing.T) {
	l := newLab(t, files{
		"main.tf": pinned("1.4.0") + `
			variable "name" { type = string }
			resource "sample_queue" "q" {
			  name = var.name
			  policy {}
			}`,
		"checks/setup/main.tf": `
			variable "path" { type = string }
			resource "sample_escape" "e" {
			  way    = "file"
			  target = var.path
			}`,
	})
	outside := filepath.Join(l.home, "escaped")
	l.write(files{"checks/queue.tftest.hcl": `
		run "setup" {
		  module { source = "./checks/setup" }
		  variables { path = "` + outside + `" }
		}
		run "queue" {
		  variables { name = "q" }
		}`})
	r := l.finds("1.3.0 good [1.4.0 1.4.0] bounded -", "--versions", ">= 1.3, <= 1.4.0", "--", "test", "-test-directory=checks")
	if _, err := os.Stat(outside); err == nil || !r.Fenced || r.Command != "test" {
		t.Errorf("fenced %t, command %s, and the file outside gives %v", r.Fenced, r.Command, err)
	}
	l.run("--", "test").refuses()
	// The crash is in a create, so nothing shows what was made.
	l.run("--allow-writes", "--", "test", "-test-directory=checks").exits(1).says("really applies the tests", "no state records it")
	if read(t, outside) != "escaped\n" {
		t.Error("--allow-writes left the fence up")
	}
}

func TestAHangIsNamedWithItsResourceAndFunction(t *testing.T) {
	l := newLab(t, fault("1.4.0", `mode = "hang"`, `from = "1.4.0"`))
	l.run("--timeout", "100ms").exits(1).says("--fail-on timeout")
	// The limit is far above what a healthy run needs on a busy machine.
	r := l.finds("1.3.0 good [1.4.0 1.4.0] bounded -",
		"--fail-on", "timeout", "--timeout", "8s", "--repeat", "1", "--versions", ">= 1.3, <= 1.4.0")
	f := r.Failure
	if f.Kind != failure.Timeout || !slices.Equal(f.Addresses, []string{"data.sample_fault.it"}) ||
		len(f.Frames) == 0 || f.Frames[0] != "main.misbehave" || f.RPC != "ReadDataSource" {
		t.Errorf("got %+v", f)
	}
}

func TestAPerpetualDiffFromAnEmptyState(t *testing.T) {
	token := `resource "sample_token" "t" { name = "t" }`
	t.Run("behind the fence", func(t *testing.T) {
		l := newLab(t, files{"main.tf": pinned("2.2.0") + token})
		r := l.finds("2.0.0 good [2.1.0 2.2.0] good 2.3.0", "--apply", "--fail-on", "replace", "--versions", ">= 2.0, <= 2.3.0")
		if want := []report.Attribute{{Path: "format", Before: `"v1"`, After: `"v2"`, Forces: true}}; len(r.Changes) != 1 ||
			r.Changes[0].Attributes[0] != want[0] {
			t.Errorf("got %+v", r.Changes)
		}
	})
	t.Run("for real, in every release", func(t *testing.T) {
		l := newLab(t, files{"main.tf": pinned("2.4.0") + token})
		r := l.finds("- bounded [2.4.0 2.4.0] bounded -", "--apply", "--allow-writes", "--fail-on", "change", "--versions", "2.4.0")
		if !strings.Contains(strings.Join(r.Notes, " "), "No release that could be tested is free of this change") {
			t.Errorf("got %q", r.Notes)
		}
	})
}

func TestAWriteThatTheFenceDiscardsIsNoPerpetualDiff(t *testing.T) {
	l := newLab(t, nil)
	outside := filepath.Join(l.home, "marker")
	l.write(files{"main.tf": pinned("1.4.0") + fmt.Sprintf(`
		resource "sample_escape" "e" {
		  way    = "file"
		  target = %[1]q
		}
		resource "sample_token" "t" {
		  name = "t"
		  note = fileexists(sample_escape.e.id == "" ? "" : %[1]q)
		}`, outside)})
	r := l.run("--apply", "--fail-on", "change").exits(1).says("wrote outside the sandbox", "path.module").report()
	if r.Outcome != report.NotTested || len(r.Changes) > 0 || probeOf(r, "1.4.0").Cause != trial.Discarded {
		t.Errorf("got %+v", r)
	}
}

func TestAPerpetualDiffOnARecording(t *testing.T) {
	l := newLab(t, files{"more.tf": `
		resource "sample_topic" "t" { name = "t" }
		resource "sample_token" "t" { name = sample_topic.t.id }`})
	c := l.newCloud("")
	l.write(files{"main.tf": strings.Replace(read(t, filepath.Join(l.dir, "main.tf")), "1.6.0", "2.1.0", 1)})
	l.leaveWith(l.recordExiting(0, "apply", "-auto-approve"), c)
	r := l.finds("2.0.0 good [2.1.0 2.1.0] bounded -", "--apply", "--fail-on", "change", "--versions", ">= 2.0, <= 2.1.0")
	if !r.Replayed || len(r.Changes) != 1 || r.Changes[0].Address != "sample_token.t" {
		t.Errorf("got %+v", r)
	}
}

func TestAPastedApplyIsAppliedBehindTheFence(t *testing.T) {
	l := newLab(t, files{"main.tf": pinned("1.4.0") + "resource \"sample_queue\" \"q\" {\n  name = \"q\"\n  policy {}\n}\n"})
	bounds := []string{"--versions", ">= 1.3, <= 1.4.0"}
	trace := l.finds("1.3.0 good [1.4.0 1.4.0] bounded -", append(bounds, "--apply")...).Failure.Trace
	l.write(files{"../paste.txt": trace})
	if r := l.finds("1.3.0 good [1.4.0 1.4.0] bounded -", append(bounds, "--like", "paste.txt")...); !r.Fenced {
		t.Error("the apply was not fenced")
	}
}
