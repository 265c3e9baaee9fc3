package main

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestAFirstApplyWithGeneratedNames(t *testing.T) {
	l := newLab(t, nil)
	c := l.newCloud(`resource "sample_topic" "other" { name = "unrelated-${uuid()}" }
	resource "sample_topic" "it" {
	  name       = "odd-${substr(uuid(), 0, 8)}"
	  depends_on = [sample_topic.other]
	}`)
	whole := l.record("apply", "-auto-approve")
	small := filepath.Join(l.home, "small.tfrec")
	l.leaveWith(whole, c)
	const versions = "--versions=>= 1.3.0, <= 1.7.0"
	l.start("reduce", whole, "--mirror", mirror, "--out", small, versions).exits(0)
	text := l.unzipped(small)
	for name := range c.topics {
		if strings.Contains(text, name) || strings.Contains(text, "unrelated") {
			t.Errorf("the reduced recording holds %s, or the other topic:\n%s", name, text)
		}
	}
	l.dir = small
	l.finds(applyAnswer, versions)
}

func TestTheReleaseFromWhichARejectedRequestDiffers(t *testing.T) {
	l := newLab(t, nil)
	c := l.newCloud(`resource "sample_topic" "it" { name = "plain-${uuid()}" }`)
	l.leaveWith(l.record("apply", "-auto-approve"), c)
	r := l.run("--versions", ">= 1.4.0, <= 1.7.0").exits(0).report()
	var request string
	if len(r.RequestChanges) > 0 {
		request = r.RequestChanges[0].Request
	}
	want := []report.RequestChange{
		{Request: request, Fields: []string{"tier"}, Rejected: "1.6.0", Other: "1.5.1", Exact: true},
	}
	if !reflect.DeepEqual(r.RequestChanges, want) || !strings.HasPrefix(request, "PUT ") {
		t.Errorf("got %+v", r.RequestChanges)
	}
	if r.LastGood != nil || probeOf(r, "1.5.1").Cause != trial.OtherRequest {
		t.Errorf("no reply shows that 1.5.1 works, but got %+v", r)
	}
	if next := strings.Join(r.Next, " "); !strings.Contains(next, "1.5.1") || strings.Contains(next, "credentials") {
		t.Errorf("got %q", next)
	}
}

// From 1.8.0 on, each topic stops at a read that was not recorded, so the second is never begun.
func TestAReleaseIsJudgedByTheFailingResourcesCalls(t *testing.T) {
	l := newLab(t, nil)
	c := l.newCloud(`resource "sample_topic" "first" { name = "first" }
	resource "sample_topic" "second" { name = "after-${sample_topic.first.id}" }
	resource "sample_fault" "wait" {
	  mode     = "none"
	  delay_ms = 1000
	}
	resource "sample_topic" "it" {
	  name       = "odd"
	  depends_on = [sample_fault.wait]
	}`)
	l.leaveWith(l.record("apply", "-auto-approve"), c)
	r := l.run("--versions", ">= 1.6.0, <= 1.8.0, != 1.7.0").exits(0).report()
	if p := probeOf(r, "1.8.0"); p.Cause != trial.EndOfRecording || !strings.Contains(p.Reason, "/odd/tags") {
		t.Errorf("got %+v", p)
	}
}

// An error names a generated value, which is hidden only while the configuration speaks of a password.
func TestAReductionMayRemoveThePassword(t *testing.T) {
	l := newLab(t, nil)
	c := l.newCloud(`locals { kind = "random_password" }
	resource "sample_topic" "it" { name = "plain-${uuid()}" }`)
	whole := l.record("apply", "-auto-approve")
	l.leaveWith(whole, c)
	p, small := l.reduceRecording(whole, "--versions=1.6.0")
	p.begin().exits(0).says("-[generated]: 422")
	if text := l.unzipped(small); strings.Contains(text, "random_password") {
		t.Errorf("the password is still there:\n%s", text)
	}
}
