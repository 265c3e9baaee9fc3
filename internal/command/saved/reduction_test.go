package saved

import (
	"testing"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func TestAnExampleGoesOnlyWithItsFailure(t *testing.T) {
	crash := func(function string) report.Report {
		return report.Report{Failure: &failure.Failure{Kind: failure.Crash, Message: "panic: x", Frames: []string{function}}}
	}
	erring := func(message, address string) report.Report {
		return report.Report{Failure: &failure.Failure{Kind: failure.Error, Message: message, Addresses: []string{address}}}
	}
	changing := func(action, attribute string) report.Report {
		change := report.Change{Address: "a_b.c", Action: action, Attributes: []report.Attribute{{Path: attribute}}}
		return report.Report{Failure: &failure.Failure{Kind: failure.Diff}, Changes: []report.Change{change}}
	}
	exiting := func(start string) report.Report {
		return report.Report{Failure: &failure.Failure{Kind: failure.Script}, Start: start}
	}
	elsewhere := crash("main.a")
	elsewhere.Subject = "another"
	for name, c := range map[string]struct {
		reduced, found report.Report
		script         string
		want           bool
	}{
		"the crash":         {crash("main.a"), crash("main.a"), "", true},
		"another crash":     {crash("main.a"), crash("main.b"), "", false},
		"another provider":  {crash("main.a"), elsewhere, "", false},
		"no failure":        {crash("main.a"), report.Report{}, "", false},
		"the error":         {erring("bad", "a_b.c"), erring("bad", "a_b.c[0]"), "", true},
		"another error":     {erring("bad", "a_b.c"), erring("worse", "a_b.c"), "", false},
		"another resource":  {erring("bad", "a_b.c"), erring("bad", "a_b.d"), "", false},
		"the change":        {changing("update", "x"), changing("update", "x"), "", true},
		"another attribute": {changing("update", "x"), changing("update", "y"), "", false},
		"another action":    {changing("update", "x"), changing("replace", "x"), "", false},
		"the script":        {exiting("1.0.0"), exiting("1.0.0"), "", true},
		"another script":    {exiting("1.0.0"), exiting("1.0.0"), "./other", false},
		"another release":   {exiting("1.0.0"), exiting("2.0.0"), "", false},
	} {
		r := Reduction{Release: c.reduced.Start, Failure: c.reduced.Failure, Changes: c.reduced.Changes}
		if got := r.shows(&c.found, c.script); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestTheNewestExampleLastsUntilTheCacheIsCleared(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	c, err := cache.Open(t.TempDir(), 0)
	must(err)
	run, err := Begin(c, Identity{Folder: "/config"}, nil)
	must(err)
	defer run.Run.Close()
	crash := &failure.Failure{Kind: failure.Crash, Frames: []string{"main.a"}}
	for _, kept := range [][2]string{{"/config", "older"}, {"/config", "newer"}, {"/other", "another's"}} {
		must(KeepReduction(c, Reduction{Folders: kept[:1], Failure: crash, Example: &report.Example{Search: kept[1]}}))
	}
	r := &report.Report{Also: []*report.Report{{Failure: crash}}}
	AddExamples(c, run.Run, r)
	if got := r.Also[0].Example; r.Example != nil || got == nil || got.Search != "newer" {
		t.Errorf("got %+v and %+v", r.Example, got)
	}
	_, err = c.Clear()
	must(err)
	if left := c.Examples(); left != nil {
		t.Errorf("%d examples are left", len(left))
	}
}
