package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// On the API, 1.3.0 and 1.7.0 work and 1.9.0 fails. On the replies to 1.6.0's request, each does the opposite.
func TestNoVerdictRestsOnTheRepliesToAnotherValue(t *testing.T) {
	l := newLab(t, nil)
	c := l.newCloud(`resource "sample_volume" "it" { name = "it" }`)
	request := "PUT " + c.Listener.Addr().String() + "/volumes/it"
	l.leaveWith(l.record("apply", "-auto-approve"), c)
	r := l.run("--all", "--versions", ">= 1.3.0, <= 1.9.0, != 1.5.0, != 1.5.1, != 1.8.0").exits(1).report()
	class := []string{"class"}
	want := []report.RequestChange{
		{Request: request, Fields: class, Rejected: "1.4.0", Other: "1.3.0", Exact: true, Accepted: true},
		{Request: request, Fields: class, Rejected: "1.6.0", Other: "1.7.0", Exact: true, Accepted: true, Newer: true},
	}
	if diff := cmp.Diff(want, r.RequestChanges); diff != "" {
		t.Error(diff)
	}
	if r.Outcome != report.NotTested || r.Cleared || r.Fixed != nil || r.Pin != nil {
		t.Errorf("got %+v", r)
	}
	for _, release := range []string{"1.3.0", "1.7.0", "1.9.0"} {
		if p := probeOf(r, release); p.Cause != trial.OtherRequest {
			t.Errorf("got %+v", p)
		}
	}
	if p := probeOf(r, "1.4.0"); p.Verdict != bisect.Bad || p.DiffersIn != "shared" {
		t.Errorf("an empty field changes nothing, but got %+v", p)
	}

	cases := filepath.Join(l.home, "cases")
	l.must(os.Mkdir(cases, 0o700))
	l.must(os.Rename(l.dir, filepath.Join(cases, "volume.tfrec")))
	for baseline, candidate := range map[string]string{"1.6.0": "1.9.0", "1.9.0": "1.6.0"} {
		l.start("check", cases, "--mirror", mirror, "--baseline", baseline, "--candidate", candidate).
			exits(1).says("untestable", "class")
	}
}
