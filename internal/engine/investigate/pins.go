package investigate

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

// choosePins gives each range its pin, and runs the release which that selects on the whole
// configuration, if it has not run so yet. The pin holds only if that took no new run.
func choosePins(ctx context.Context, findings []finding) error {
	for i, f := range findings {
		q := f.lead()
		if f.outcome != report.Found || q.history.setting.rangesOnly || f.isAside() {
			continue
		}
		pins := q.history.pins(q.search.Known())
		if len(pins) == 0 {
			continue
		}
		// A release on which nothing else fails is the better one to pin.
		tallies := q.search.Evidence().Tallies
		best := pins[max(0, slices.IndexFunc(pins, func(p subject.Pin) bool {
			return tallies[q.history.keys[p.Selects]].Cause != trial.OtherErrors
		}))]
		err := q.search.ConfirmOnWhole(ctx, best.Selects)
		if err := q.stopOnOwnError(ctx, err); err != nil {
			return err
		}
		if q.stopped == nil {
			findings[i].pin = &best
		}
	}
	return nil
}

func (c *subjectHistory) requirements() []workspace.Requirement {
	return c.setting.Subjects.Requirements(c.Subject)
}

// moduleAgainst returns a downloaded module that does not allow a release, or "".
func (c *subjectHistory) moduleAgainst(i int) string {
	for _, r := range c.requirements() {
		if r.Module != "" && !r.Constraints.Check(c.Releases[i].Version) {
			return r.Module
		}
	}
	return ""
}

func (c *subjectHistory) majorCap() int {
	if c.Subject.Pinned == nil {
		return subject.NoCap
	}
	return subject.MajorCap(c.requirements(), c.Subject.Pinned)
}

// pins are those that the verdicts support, short of any release whose apply failed, and of
// any that a downloaded module does not allow, unless that leaves none.
func (c *subjectHistory) pins(known map[int]bisect.Verdict) []subject.Pin {
	applying := maps.Clone(known)
	for i := range c.failedApplies {
		applying[i] = bisect.Different
	}
	for _, verdicts := range []map[int]bisect.Verdict{applying, known} {
		for _, limits := range []version.Constraints{subject.ModuleLimits(c.requirements()), nil} {
			if pins := c.Pins(verdicts, c.majorCap(), limits); len(pins) > 0 {
				return pins
			}
		}
	}
	return nil
}

// learnFailedApplies notes each pin that was chosen by its plan and then failed
// in its apply. It reports whether any was news, so that another pin may be better.
func learnFailedApplies(findings []finding) (news bool) {
	for _, f := range findings {
		c := f.lead().history
		seen := f.onPin
		failed := seen.Phase == trial.Applying && len(seen.Failures) > 0 && seen.Inconclusive == nil && !seen.MayBeTheFence()
		if f.pin == nil || !c.onlyPlans() || !failed {
			continue
		}
		if _, known := c.failedApplies[f.pin.Selects]; !known {
			c.failedApplies[f.pin.Selects] = seen.Failures[0].Message
			news = true
		}
	}
	return news
}
