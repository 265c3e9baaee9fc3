package upgrade

import (
	"context"
	"slices"

	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// These are the ways to spare a whole plan. None of them lets a plan with targets show that a set is clean.

// baseServesAsOld reports whether the base's plan can stand for that of the branch's code with the old versions.
// The branch must have changed nothing but versions. A search must also follow, as its
// controls then do what that plan would: notice a change to the infrastructure since the base's.
func (c *comparison) baseServesAsOld(ctx context.Context) bool {
	differs := func(b trial.Build) bool { return b.Product != code && b.String() != c.old.Of(b.Product).String() }
	lacksHistory := func(d dependency) bool { return !d.hasHistory() }
	unsearchable := func(s symptom.Symptom) bool { return !s.Searchable() }
	return c.Narrows() && !slices.ContainsFunc(c.raised, lacksHistory) &&
		!slices.ContainsFunc(slices.Concat(c.verdict.fresh, c.verdict.unknown), unsearchable) &&
		!slices.ContainsFunc(c.base, differs) && c.workshop.hasCodeOfBase(ctx, c.old)
}

// takeAsPlanOf enters a run in the ledger for a set that is the same by another name.
func (p planner) takeAsPlanOf(builds trial.Builds, run probe.Run) error {
	if _, ran := p.planned(builds); ran {
		return nil
	}
	run.Builds = builds
	return p.ledger.Add(run.Entry())
}

// shownNarrowly returns a narrow run of a set that has had no whole plan, if that shows something new.
// It makes one with the targets of a search, unless the search has.
func (c *comparison) shownNarrowly(
	ctx context.Context, label string, builds trial.Builds,
) (_ probe.Run, shown bool, err error) {
	if len(c.wholeRuns(builds)) > 0 {
		return probe.Run{}, false, nil
	}
	conflicts, err := c.workshop.conflicts(ctx, builds)
	if err != nil {
		return probe.Run{}, false, err
	}
	if targets := c.provenTargets(); len(targets) > 0 && len(conflicts) == 0 {
		_, err = c.planTargets(ctx, label, builds, targets)
		if err != nil {
			return probe.Run{}, false, err
		}
	}
	key := builds.Key()
	for _, e := range c.ledger.Runs() {
		if e.Key == key && !e.Seen.MayHaveCollided(nil) && areOfResources(c.baseline.compare(e.Seen).fresh) {
			return probe.Run{Request: probe.Request{Builds: builds, Conditions: e.Conditions}, Seen: e.Seen}, true, nil
		}
	}
	return probe.Run{}, false, nil
}

// provenTargets are those of the last narrow run that read little and did not fail, which shows that they can be
// planned alone.
func (p planner) provenTargets() []string {
	for _, e := range slices.Backward(p.ledger.Runs()) {
		if e.Narrow && len(e.Seen.Failures) == 0 && e.Seen.Inconclusive == nil && p.ReadsLittle(e.Seen) {
			return e.Scope.Targets()
		}
	}
	return nil
}

// areOfResources reports whether there are symptoms, and none is of an output, which targets may leave half planned.
func areOfResources(symptoms []symptom.Symptom) bool {
	ofOutput := func(s symptom.Symptom) bool { return slices.ContainsFunc(s.Addresses, trial.IsOutput) }
	return len(symptoms) > 0 && !slices.ContainsFunc(symptoms, ofOutput)
}

// valuesOf returns the planned values that are among some symptoms.
func valuesOf(symptoms []symptom.Symptom) map[symptom.Planned]bool {
	values := map[symptom.Planned]bool{}
	for _, s := range symptoms {
		if value, is := s.OtherValue(); is {
			values[value] = true
		}
	}
	return values
}

// areSteady reports whether both sides plan some values as before when only the resources that have them are planned.
func (c *comparison) areSteady(ctx context.Context, values map[symptom.Planned]bool, old, now probe.Run) (bool, error) {
	var targets []string
	for value := range values {
		targets = append(targets, value.Address)
	}
	slices.Sort(targets)
	targets = slices.Compact(targets)
	if !c.NarrowsTo(targets) || slices.ContainsFunc(targets, trial.IsOutput) {
		return false, nil
	}
	var again []symptom.Observation
	for _, side := range []probe.Run{old, now} {
		seen, err := c.planTargets(ctx, "one side's changed values again", side.Builds, targets)
		if err != nil || len(symptom.OtherValues(side.Seen, seen)) > 0 {
			return false, err
		}
		again = append(again, seen)
	}
	differing := valuesOf(symptom.OtherValues(again[0], again[1]))
	for value := range values {
		if !differing[value] {
			return false, nil
		}
	}
	return true, nil
}

// planTargets plans some resources with a set of builds, unless that has been done.
func (p planner) planTargets(
	ctx context.Context, label string, builds trial.Builds, targets []string,
) (symptom.Observation, error) {
	conditions := search.Conditions{Narrow: true, Scope: search.ScopeOf(targets)}
	key := builds.Key()
	for _, e := range p.ledger.Runs() {
		if e.Key == key && e.Scope == conditions.Scope {
			return e.Seen, nil
		}
	}
	run, err := p.Prober.Try(ctx, probe.Request{Label: label, Builds: builds, Conditions: conditions})
	if err != nil {
		return run.Seen, err
	}
	return run.Seen, p.ledger.Add(run.Entry())
}
