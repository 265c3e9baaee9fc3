// Package upgrade answers `tfbisect upgrade`. It plans today's configuration and state with an old and a new
// set of dependencies, traces each new symptom to the dependency that brings it, and finds the versions to use.
package upgrade

import (
	"context"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// A comparison is an upgrade that is being judged.
type comparison struct {
	planner
	sides
	outcomes     map[trial.Product]*outcome
	verified     bool
	worldChanged bool
	warnings     []symptom.Symptom
}

// compare judges every raised dependency. With an error, those that it did not get to have no status.
func (c *comparison) compare(ctx context.Context, old trial.Builds) error {
	raised := c.raised()
	c.outcomes = map[trial.Product]*outcome{}
	for _, d := range raised {
		c.outcomes[d.Product] = &outcome{}
	}
	if len(raised) == 0 {
		return nil
	}
	var err error
	if c.baseline, err = c.plan(ctx, "the old versions", old); err != nil {
		return err
	}
	now, err := c.plan(ctx, "the new versions", raising(old, raised...))
	if err != nil {
		return err
	}
	if c.baseline, err = c.ruleOutOutage(ctx, c.baseline, now); err != nil {
		return err
	}
	needed, err := c.raiseRequiredDeps(ctx, raised, now)
	if err != nil {
		return err
	}
	if err := c.judgeNeeded(ctx, needed); err != nil {
		return err
	}
	if err := c.judge(ctx, without(raised, needed...)); err != nil {
		return err
	}
	c.addWarnings(now)
	return c.verify(ctx)
}

// raiseRequiredDeps raises the dependencies without which the old set fails on today's configuration, and returns them.
func (c *comparison) raiseRequiredDeps(
	ctx context.Context, raised []dependency, now probe.Run,
) (needed []dependency, err error) {
	for rest := raised; len(rest) > 0 && now.Seen.Inconclusive == nil; rest = without(raised, needed...) {
		fault, why, stuck := faultOf(c.baseline.Seen, now.Seen)
		if !stuck {
			break
		}
		suspects := c.suspectsOf(fault.Symptom, rest)
		cure, err := c.blame(ctx, c.baseline.Builds, rest, suspects, func(seen symptom.Observation) bisect.Verdict {
			if seen.Inconclusive != nil || len(fault.Message) > 0 && fault.Judge(seen).Is == bisect.Bad {
				return bisect.Good
			}
			return bisect.Bad
		})
		if err != nil {
			return nil, err
		}
		for _, d := range cure {
			c.outcomes[d.Product].reason = why
		}
		needed = append(needed, cure...)
		if c.baseline, err = c.with(ctx, c.baseline.Builds, cure...); err != nil {
			return nil, err
		}
	}
	return needed, nil
}

// faultOf returns what stops the old set and not the new. The symptom is zero if the old set could not be run at all.
func faultOf(old, now symptom.Observation) (fault symptom.Matcher, why string, stuck bool) {
	const cannotRun = "Its old version cannot run today's configuration: "
	if old.Inconclusive != nil {
		return fault, cannotRun + old.Inconclusive.Reason, true
	}
	for _, s := range symptom.MatchersFor(old, old.Failures...) {
		// An error that a new crash or rejection only keeps from showing is not cured by the upgrade.
		switch verdict := s.Judge(now); {
		case verdict.Is != bisect.Bad && s.Obstacle != "":
			return s, cannotRun + s.Message, true
		case verdict.Is == bisect.Good:
			return s, "Its old version fails in a way that the new one does not: " + s.Message, true
		}
	}
	return fault, "", false
}

// judgeNeeded judges the dependencies that the baseline has in their new version. Nothing shows whether
// the baseline's symptoms are theirs, unless one of their releases runs and lacks them.
func (c *comparison) judgeNeeded(ctx context.Context, needed []dependency) error {
	for _, d := range needed {
		o := c.outcomes[d.Product]
		symptoms := c.baseline.Seen.All()
		if d.IsModule() {
			symptoms = c.baseline.Seen.AllWithDeletes()
		}
		if len(symptoms) == 0 {
			o.status = report.Clean
			o.recommended = d.to
			continue
		}
		ranges, err := c.rangesOf(ctx, d, c.baseline, symptoms)
		if err != nil {
			return err
		}
		o.add(ranges)
		if len(o.findings) == 0 {
			o.status = report.Untestable
			o.reason += " So nothing shows whether this is new: " + symptom.Summary(symptoms).Message
			continue
		}
		o.status = report.Regressed
		free, _ := c.planned(c.baseline.Builds.With(d.At(o.findings[0].Good)))
		if fresh, _ := newSymptoms(c.baseline.Seen, free.Seen); len(fresh) == 0 {
			o.recommended = o.findings[0].Good
		}
	}
	return nil
}

// judge finds the culprits among the dependencies, the one with the most harmful symptom first. Each is put back
// to its old version before the rest are planned again, so that one culprit's crash does not hide another's.
func (c *comparison) judge(ctx context.Context, rest []dependency) error {
	for len(rest) > 0 {
		run, err := c.with(ctx, c.baseline.Builds, rest...)
		if err != nil {
			return err
		}
		fresh, doubt := newSymptoms(c.baseline.Seen, run.Seen)
		if len(fresh) == 0 {
			for _, d := range rest {
				c.outcomes[d.Product].close(d, doubt)
			}
			return nil
		}
		worst := symptom.MatchersFor(run.Seen, fresh[0])[0]
		suspects := c.suspectsOf(worst.Symptom, rest)
		culprits, err := c.blame(ctx, c.baseline.Builds, rest, suspects, func(seen symptom.Observation) bisect.Verdict {
			return worst.Judge(seen).Is
		})
		if err != nil {
			return err
		}
		// Of a pair, a provider is the easier one to hold back.
		slices.SortStableFunc(culprits, func(a, b dependency) int { return a.holdBackRank() - b.holdBackRank() })
		for _, d := range culprits {
			if err := c.explore(ctx, d, without(culprits, d)); err != nil {
				return err
			}
		}
		rest = without(rest, culprits[0])
	}
	return nil
}

func (d dependency) holdBackRank() int {
	if d.IsCLI() {
		return 1
	}
	return 0
}

// newSymptoms returns the symptoms that a run has and the baseline lacks. If there
// are none, doubt says what keeps that from being an all-clear, or is "".
func newSymptoms(baseline, run symptom.Observation) (fresh []symptom.Symptom, doubt string) {
	compared := symptom.CompareWhole(baseline, run)
	switch compared.Doubt {
	case symptom.NotTested:
		doubt = "The plan could not be made: " + compared.Reason
	case symptom.BaselineTooShort:
		doubt = "The old versions do not get far enough to show whether this is new: " + compared.Reason
	case symptom.BothFail:
		doubt = "The plan fails with the old and the new versions alike, so their changes cannot be compared: " +
			compared.Reason
	case symptom.PlanUnreadable:
		doubt = "The plans cannot be compared, as " + compared.Reason + "."
	}
	return compared.New, doubt
}

// verify plans the recommended versions together. If they fail so, each culprit goes back to its old version.
func (c *comparison) verify(ctx context.Context) error {
	for _, fallBack := range []bool{false, true} {
		builds := c.baseline.Builds
		for _, d := range c.raised() {
			o := c.outcomes[d.Product]
			if fallBack && o.heldBack {
				o.recommended = d.from
			}
			if o.recommended == nil {
				return nil
			}
			builds = builds.With(d.At(o.recommended))
		}
		run, err := c.plan(ctx, "the recommended versions", builds)
		if err != nil {
			return err
		}
		fresh, doubt := newSymptoms(c.baseline.Seen, run.Seen)
		c.verified = len(fresh) == 0 && doubt == ""
		if len(fresh) == 0 {
			c.addWarnings(run)
			return nil
		}
		c.Journal.Note("The newest clean release of each dependency does not go with the others: %s",
			symptom.Summary(fresh).Message)
	}
	return nil
}

func (c *comparison) addWarnings(run probe.Run) {
	known := symptom.Observation{Warnings: slices.Concat(c.baseline.Seen.Warnings, c.warnings)}
	c.warnings = append(c.warnings, symptom.NewWarnings(known, run.Seen)...)
}
