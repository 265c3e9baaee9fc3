package main

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// legible is a recording's text together with whatever base64 in it holds.
func (l *lab) legible(file string) string {
	text := l.unzipped(file)
	for _, run := range regexp.MustCompile(`[A-Za-z\d+/]{16,}`).FindAllString(text, -1) {
		decoded, _ := base64.RawStdEncoding.DecodeString(run)
		text += "\n" + string(decoded)
	}
	return strings.ToLower(text)
}

func (l *lab) reduceRecording(whole string, flags ...string) (*process, string) {
	small := filepath.Join(l.home, "small.tfrec")
	return l.prepare(append([]string{"reduce", whole, "--mirror", mirror, "--out", small}, flags...)...), small
}

func (l *lab) wantNoFile(path string) {
	l.Helper()
	if left, _ := filepath.Glob(filepath.Join(filepath.Dir(path), ".tfbisect-*")); len(left) > 0 {
		l.Errorf("left behind: %q", left)
	}
	if _, err := os.Stat(path); err == nil {
		l.Errorf("%s was written", path)
	}
}

// The budget ends before anything is removed, so every kind of place is still there to be made up.
func TestAReducedRecordingHoldsNoValueOfTheUsers(t *testing.T) {
	l := newLab(t, files{
		"../zorblax-modules/topic/main.tf": "terraform {\n  required_providers {\n" +
			"    sample = { source = \"hashicorp/sample\" }\n  }\n}\nvariable \"zorblax_name\" {}\n" +
			"data \"sample_topic\" \"zorblax\" { name = \"odd-${lower(var.zorblax_name)}\" }\n",
		"zorblax.txt":      "ZORBLAX-Payroll\n",
		"terraform.tfvars": `owner = "joan@zorblax.example"`,
	})
	c := l.newCloud(`variable "owner" {}
	module "zorblax" {
	  for_each     = { zorblax_eu = var.owner }
	  source       = "../zorblax-modules/topic"
	  zorblax_name = trimspace(file("${path.module}/zorblax.txt"))
	}`)
	script := base64.StdEncoding.EncodeToString([]byte("#!/bin/sh\nmysql -h db.zorblax.example -pQuuxhunter\n"))
	c.topics["odd-zorblax-payroll"] = `{"account":444455556666,"ip":"203.0.113.77","tags":{"payroll":"Joan Quux"},` +
		`"members":{"joan@zorblax.example":true},"script":"` + script + `","inner":"{\"a\":\"\\u0071uux\"}"}`
	l.env = append(l.env, "SAMPLE_ORGANISATION=zorblax-inc")
	whole := l.record("plan", `-target=module.zorblax["zorblax_eu"]`)
	l.leaveWith(whole, c)

	p, small := l.reduceRecording(whole, "--budget", "1ns")
	p.begin().exits(0).says("stopped early", "and kept 0", "change no verdict on")
	text := l.legible(small)
	for _, value := range []string{"zorblax", "payroll", "joan", "uux", "444455556666", "203.0.113", "leak", "cönfig"} {
		if strings.Contains(text, value) {
			t.Errorf("the recording holds %s:\n%s", value, text)
		}
	}
	l.dir = small
	l.finds(applyAnswer)
}

// The start release fails whatever until says, so only the fixed release can show that it is needed.
func TestAReducedRecordingKeepsItsRange(t *testing.T) {
	l := newLab(t, fault("1.9.0", `mode = "panic"`, `message = "zorblax"`, `from = "1.8.0"`, `until = "2.0.0-rc10"`))
	whole := l.record("plan")
	p, small := l.reduceRecording(whole, "--prerelease")
	p.begin().exits(0).says("reduced again", "files/main.tf, until: rc10")
	if text := l.legible(small); strings.Contains(text, "zorblax") {
		t.Errorf("got:\n%s", text)
	}
	l.dir = small
	l.finds("1.7.0 good [1.8.0 2.0.0-rc9] good 2.0.0-rc10", "--prerelease")
	l.start("report", small, "--format", "markdown").exits(0).says("`main.tf`", `data "sample_fault"`)
}

func TestARangeThatWasNotCheckedIsAFailure(t *testing.T) {
	l := newLab(t, fault("1.6.0", `mode = "panic"`))
	p, small := l.reduceRecording(l.record("plan"), "--budget", "1ns", "--versions", "1.3.0")
	p.begin().exits(1).says("fails in the same way", "may not show where the failure begins and ends")
	if !strings.Contains(l.unzipped(small), "sample_fault") {
		t.Errorf("got:\n%s", l.unzipped(small))
	}
}

func TestANeededSecretIsWrittenOnlyIfTheUserAgrees(t *testing.T) {
	l := newLab(t, fault("1.6.0", `mode = var.mode`))
	l.write(files{"more.tf": `variable "mode" { sensitive = true }`})
	whole := l.record("plan", "-var", "mode=other_panic")
	p, small := l.reduceRecording(whole, "--versions", "1.6.0")
	p.begin().exits(1).says("nothing was written", "withheld.tfvars, mode", "on a terminal")
	l.wantNoFile(small)

	answer := func(line string) *process {
		p, _ := l.reduceRecording(whole, "--versions", "1.6.0")
		p.cmd.Stdin = l.typed(line)
		return p.begin()
	}
	answer("no").exits(1).says("Type yes", "nothing was written")
	l.wantNoFile(small)
	p = answer("yes").exits(0).says("A SECRET is left in files/.variables/withheld.tfvars, mode")
	if said := p.stdout.String() + p.stderr.String(); strings.Contains(said, "other_panic") {
		t.Errorf("the secret was printed:\n%s", said)
	}
	if text := l.legible(small); !strings.Contains(text, "other_panic") {
		t.Errorf("got:\n%s", text)
	}
}

func TestANeededSecretThatWasFetchedIsNotWritten(t *testing.T) {
	const failing = `data "sample_fault" "it" { mode = data.sample_probe.it.hidden }`
	l := newLab(t, fetching(t, "other_panic", failing))
	p, small := l.reduceRecording(l.record("plan"), "--versions", "1.6.0")
	p.begin().exits(1).says("nothing was written", "calls.har, call 1, reply")
	l.wantNoFile(small)
}

func TestAnErrorThatQuotesANameDoesNotNeedIt(t *testing.T) {
	l := newLab(t, nil)
	c := l.newCloud(`resource "sample_topic" "zorblax" { name = "zorblax-payroll" }`, "zorblax-payroll")
	whole := l.record("apply", "-auto-approve")
	l.leaveWith(whole, c)
	p, small := l.reduceRecording(whole, "--versions", "1.6.0")
	p.begin().exits(0).says("exists already", "and kept 0")
	if text := l.legible(small); strings.Contains(text, "zorblax") {
		t.Errorf("got:\n%s", text)
	}
}

func TestAnInterruptedReductionWritesNoRecording(t *testing.T) {
	l := newLab(t, fault("1.6.0", `mode = "panic"`, `delay_ms = 2000`))
	p, small := l.reduceRecording(l.record("plan"), "--budget", "1ns")
	p.begin()
	l.eventually("values are being made up", func() bool { return strings.Contains(p.stderr.String(), "Making up") })
	l.must(p.cmd.Process.Signal(syscall.SIGINT))
	p.exits(130)
	l.wantNoFile(small)
}
