package upgrade

import (
	"context"
	"maps"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/investigate"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// A comparison is an upgrade that is being judged.
type comparison struct {
	planner
	sides
	baseline baseline
	// floor is the work tree with the old versions, bar the needed ones, without which its code does not run.
	floor  trial.Builds
	needed []dependency
	// refused are those whose new version init would not take. They are left at the old one.
	refused []dependency

	outcomes map[trial.Product]*outcome
	// verdict is what the plan of the new side has that the base's does not.
	verdict  news
	warnings []symptom.Symptom
	// recommended is the set to use, once it has been seen to plan with nothing new.
	recommended  trial.Builds
	worldChanged bool
}

func newComparison(s investigate.Setting, w workshop, ledger *probe.Ledger, both sides) *comparison {
	c := &comparison{
		planner: planner{Setting: s, workshop: w, ledger: ledger}, sides: both,
		baseline: baseline{inexact: both.inexact}, floor: both.old, outcomes: map[trial.Product]*outcome{},
	}
	for _, d := range both.raised {
		c.outcomes[d.Product] = &outcome{}
	}
	return c
}

// compare judges every raised dependency. With an error, those that it did not get to have no status.
func (c *comparison) compare(ctx context.Context) error {
	if len(c.raised) == 0 {
		return nil
	}
	if err := c.refuseConflicts(ctx); err != nil {
		return err
	}
	c.step(1, "planning both sides")
	now, err := c.planSides(ctx)
	if err != nil {
		return err
	}
	if c.base != nil && len(c.verdict.fresh)+len(c.verdict.unknown) > 0 {
		if err := c.planOwnEdit(ctx, now); err != nil {
			return err
		}
	}
	if len(c.verdict.fresh)+len(c.verdict.unknown) == 0 {
		c.close(c.raised, c.verdict.doubt)
	} else if err := c.explain(ctx, now); err != nil {
		return err
	}
	c.refuseLocks()
	return c.recommend(ctx)
}

const steps = 4

func (c *comparison) step(n int, what string) {
	c.Journal.Say("Step %d of %d, after %s: %s", n, steps, words.Count(c.workshop.plans(), "plan"), what)
}

// planSides makes the two plans behind the verdict, and returns the new side's.
func (c *comparison) planSides(ctx context.Context) (now probe.Run, err error) {
	label := "the base"
	builds := c.base
	if builds == nil {
		label = "the old versions"
		builds = c.old
	}
	if c.first, err = c.plan(ctx, label, builds); err != nil {
		return now, err
	}
	if now, err = c.plan(ctx, "the new versions", raising(c.old, c.accepted()...)); err != nil {
		return now, err
	}
	if c.first, err = c.ruleOutOutage(ctx, c.first, now); err != nil {
		return now, err
	}
	c.baseline.base = c.first.Seen
	c.warnings = symptom.NewWarnings(c.first.Seen, now.Seen)
	return now, c.judge(ctx, c.first, now)
}

// judge settles the verdict, once it is known which of the values that two plans differ in would do so anyway.
func (c *comparison) judge(ctx context.Context, old, now probe.Run) error {
	c.verdict = c.baseline.compare(now.Seen)
	values := valuesOf(c.verdict.fresh)
	if len(values) == 0 {
		return nil
	}
	if steady, err := c.areSteady(ctx, values, old, now); steady || err != nil {
		return err
	}
	volatile := map[symptom.Planned]bool{}
	maps.Copy(volatile, c.baseline.volatile)
	for _, run := range []probe.Run{old, now} {
		again, err := c.repeat(ctx, run)
		if err != nil {
			return err
		}
		for _, s := range symptom.OtherValues(run.Seen, again) {
			value, _ := s.OtherValue()
			volatile[value] = true
		}
	}
	c.baseline.volatile = volatile
	c.verdict = c.baseline.compare(now.Seen)
	return nil
}

// repeat returns a second plan of a run's set.
func (c *comparison) repeat(ctx context.Context, run probe.Run) (symptom.Observation, error) {
	made := c.wholeRuns(run.Builds)
	if len(made) > 1 {
		return made[len(made)-1].Seen, nil
	}
	again, err := c.planAnew(ctx, "one side again, to see which values always differ", run.Builds)
	return again.Seen, err
}

// planOwnEdit tells what the branch's code does by itself from what the versions do.
func (c *comparison) planOwnEdit(ctx context.Context, now probe.Run) error {
	if c.baseServesAsOld(ctx) {
		return c.takeAsPlanOf(c.old, c.first)
	}
	c.step(2, "planning the branch's code with the old versions")
	own, err := c.plan(ctx, "the branch's code with the old versions", c.old)
	if err != nil {
		return err
	}
	c.baseline.sameCode = []symptom.Observation{own.Seen}
	if _, _, rejected := faultOf(own.Seen, now.Seen); rejected {
		// Only the addresses can tell now. A module that has moved adds and removes blocks by itself.
		c.baseline.asksFor = c.followsFromBlocks
	}
	return c.judge(ctx, own, now)
}

// faultOf returns what stops the old versions and not the new. The symptom is zero if they could not be run at all.
func faultOf(old, now symptom.Observation) (fault symptom.Matcher, why string, stuck bool) {
	const cannotRun = "Its old version cannot run the present code: "
	if old.Inconclusive != nil {
		return fault, cannotRun + old.Inconclusive.Reason, now.Inconclusive == nil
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

// close judges the dependencies that have no status yet, after a plan in which none was found at fault.
func (c *comparison) close(all []dependency, doubt string) {
	for _, d := range all {
		o := c.outcomes[d.Product]
		switch {
		case o.status != "":
		case doubt == "":
			o.status = report.Clean
		default:
			o.status = report.Untestable
			o.addReason(doubt)
		}
	}
}
