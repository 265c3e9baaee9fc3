package wording

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestWording(t *testing.T) {
	beside := func(r *report.Report) { r.Pin, r.Providers = new("1.0.0"), map[string]string{"a/b": "1.0.0"} }
	inCheck := func(r *report.Report) { r.InCheck = true }
	stopped := func(r *report.Report) { r.Outcome = report.Interrupted }
	onlyFree := func(r *report.Report) {
		for i, p := range r.Probes {
			if p.Verdict == bisect.Good {
				r.Probes[i].Cause, r.PinRelease = trial.OtherErrors, p.Version
			}
		}
	}
	core := func(r *report.Report) { r.Subject = report.Terraform }
	withAnother := func(r *report.Report) { r.Also = []*report.Report{history("gS", core)} }
	reworded := func(r *report.Report) { r.Outcome, r.WorldChanged = report.Unsearchable, true }
	down, up := report.Dependency{From: "1.10.0", To: "1.9.0"}, report.Dependency{From: "1.9.0", To: "1.10.0"}
	for _, c := range []struct {
		answer      report.Answer
		says, never string
	}{
		{history("gS"), "That is the newest release", "fixed as of"},
		{history("gSg", beside), "run `terraform init`.", "init -upgrade"},
		{history("g.gSg", inCheck), "assumed to agree.", "--all"},
		{history("g.gSg", inCheck, stopped), "Interrupted", "--resume"},
		{history("gSgg", onlyFree), "The newest release tried, 1.3.0, is free of this crash.", "work"},
		{history("guSug", onlyFree, core), "Use a release that is free of this crash", "work"},
		{history("g.gSg", withAnother), "Ran 4 of 5 releases of acme/sample in", "5 releases in"},
		{history("S", reworded), "cannot be searched", "infrastructure"},
		{&report.Upgrade{Upgrades: []report.Dependency{down}}, "1 downgrade, and", "1 upgrade"},
		{&report.Upgrade{Upgrades: []report.Dependency{down, up, up}}, "2 upgrades and 1 downgrade", "3 upgrades"},
	} {
		if text := render(t, c.answer, "text", layout.Style{}); !strings.Contains(text, c.says) || strings.Contains(text, c.never) {
			t.Errorf("want %q and no %q in:\n%s", c.says, c.never, text)
		}
	}
}
