package upgrade

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/builds/module"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/engine/publish"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// migrationOf lists the edits that a dependency's new releases ask for, in the order in which they will be met.
func (c *comparison) migrationOf(d dependency) (steps []report.Step) {
	o := c.outcomes[d.Product]
	errors := slices.DeleteFunc(slices.Clone(o.findings), func(f finding) bool {
		return !f.lastsAsFailure() || !slices.ContainsFunc(f.Symptoms, c.asksForEdit)
	})
	slices.SortStableFunc(errors, func(a, b finding) int { return a.order(b) })
	for i, f := range errors {
		step := report.Step{Subject: d.ID, MetAt: c.Journal.Mask(d.toName)}
		if f.placed {
			step.MetAt = *f.Report.Introduced
		}
		step.Unlocks = c.Journal.Mask(unlocked(f, errors[i+1:], o, d.toName))
		for _, s := range f.Symptoms {
			if c.asksForEdit(s) {
				step.Failure = publish.Failure(c.Journal, s.Failure)
				steps = append(steps, step)
			}
		}
	}
	return steps
}

// asksForEdit reports whether a symptom is an error in the user's own files.
func (c *comparison) asksForEdit(s symptom.Symptom) bool {
	isOwn := func(at failure.Location) bool {
		return !module.IsDownloaded(at.File) && (c.unitFiles == nil || c.unitFiles[at.File] != nil)
	}
	return s.Kind == failure.Error && slices.ContainsFunc(s.Locations, isOwn)
}

// order compares findings by their first release. One without a range is met last.
func (f finding) order(other finding) int {
	switch {
	case f.placed && other.placed:
		return release.Compare(f.First, other.First)
	case f.placed:
		return -1
	case other.placed:
		return +1
	}
	return 0
}

// unlocked returns the newest release that plans once a finding and those before it are dealt with, or "".
func unlocked(f finding, later []finding, o *outcome, newest string) string {
	for _, next := range later {
		switch {
		case f.order(next) == 0:
		case next.placed && next.Report.LastGood != nil:
			return *next.Report.LastGood
		default:
			return ""
		}
	}
	if !o.walked {
		return ""
	}
	return newest
}
