package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/engine/investigate"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// A planner plans sets of builds, each at most once, as every plan reads from the user's APIs.
type planner struct {
	investigate.Setting
	workshop workshop
	ledger   *probe.Ledger
	// first is the run that a transient error in any other is held against.
	first probe.Run
}

// raising returns builds in which dependencies have their new version.
func raising(builds trial.Builds, raised ...dependency) trial.Builds {
	for _, d := range raised {
		builds = builds.With(d.to)
	}
	return builds
}

// movedIn returns the dependencies that have another build in one set than in another.
func movedIn(before, after trial.Builds, all []dependency) []dependency {
	return slices.DeleteFunc(slices.Clone(all), func(d dependency) bool {
		return before.Of(d.Product).String() == after.Of(d.Product).String()
	})
}

// without returns the dependencies that are not among others.
func without(all []dependency, others ...dependency) []dependency {
	return slices.DeleteFunc(slices.Clone(all), func(d dependency) bool { return indexOf(others, d.Product) >= 0 })
}

func productsOf(all []dependency) (products []trial.Product) {
	for _, d := range all {
		products = append(products, d.Product)
	}
	return products
}

func namesOf(dependencies []dependency) string {
	var names []string
	for _, d := range dependencies {
		names = append(names, d.Name+" "+d.toName)
	}
	return words.List(names)
}

// A direction says how dependencies may move in order to meet a module's requirements.
type direction int

const (
	upward    direction = iota // only to their new build
	eitherWay                  // to their old one, if they have the new
)

// accommodate moves dependencies, each at most once and none of the fixed, until init would accept a set.
// If that cannot be done, the set that it returns has a conflict still.
func accommodate(
	ctx context.Context, w workshop, builds trial.Builds, all []dependency, fixed []trial.Product, how direction,
) (trial.Builds, error) {
	movable := slices.DeleteFunc(slices.Clone(all), func(d dependency) bool { return slices.Contains(fixed, d.Product) })
	for {
		conflicts, err := w.conflicts(ctx, builds)
		if err != nil || len(conflicts) == 0 {
			return builds, err
		}
		move, can := nextMove(conflicts[0], builds, movable, how)
		if !can {
			return builds, nil
		}
		builds = builds.With(move)
		movable = slices.DeleteFunc(movable, func(d dependency) bool { return d.Product == move.Product })
	}
}

// nextMove takes the required provider to a side that the module allows, or else the module to its other side.
func nextMove(c conflict, builds trial.Builds, movable []dependency, how direction) (_ trial.Build, can bool) {
	for _, product := range []trial.Product{c.required, c.module} {
		i := indexOf(movable, product)
		if i < 0 {
			continue
		}
		other := movable[i].to
		isRaised := builds.Of(product).String() == other.String()
		if isRaised {
			other = movable[i].from
		}
		helps := product == c.module || other.Version == nil || meets(other, c.limits)
		if helps && (!isRaised || how == eitherWay) {
			return other, true
		}
	}
	return trial.Build{}, false
}

// wholeRuns returns the runs of a set of builds that planned every resource.
func (p planner) wholeRuns(builds trial.Builds) []probe.Entry {
	key := builds.Key()
	return slices.DeleteFunc(slices.Clone(p.ledger.Runs()), func(e probe.Entry) bool { return e.Key != key || e.Narrow })
}

// planned returns what a set of builds showed, if it has run on the whole.
func (p planner) planned(builds trial.Builds) (run probe.Run, ran bool) {
	for _, entry := range p.wholeRuns(builds) {
		mayHavePassedByCollision := entry.Crowded && p.Prober.CollisionMayPass()
		if !mayHavePassedByCollision && (!ran || outweighs(entry, run)) {
			request := probe.Request{Builds: builds, Conditions: search.Conditions{Crowded: entry.Crowded}}
			run = probe.Run{Request: request, Seen: entry.Seen, Took: entry.Took}
			ran = true
		}
	}
	return run, ran
}

// outweighs reports whether a run says more than an earlier one of the same builds. That is
// the one with more symptoms, unless the earlier met an outage, or may have met another plan.
func outweighs(later probe.Entry, earlier probe.Run) bool {
	return earlier.Seen.Unreached() || later.Alone && earlier.Crowded && earlier.Seen.MayHaveCollided(nil) ||
		len(later.Seen.Failures) > len(earlier.Seen.Failures) && !later.Seen.Unreached()
}

// plan runs a set of builds with stock settings, unless it has run or init would refuse it.
func (p planner) plan(ctx context.Context, label string, builds trial.Builds) (probe.Run, error) {
	conflicts, err := p.workshop.conflicts(ctx, builds)
	if err != nil {
		return probe.Run{}, err
	}
	if len(conflicts) > 0 { // a search may have put a run under this key, with a module moved
		seen := symptom.Observation{Inconclusive: new(refusal(conflicts[0]))}
		return probe.Run{Request: probe.Request{Builds: builds}, Seen: seen}, nil
	}
	if run, ran := p.planned(builds); ran && !run.Seen.Unreached() {
		return run, nil
	}
	last, err := p.planAnew(ctx, label, builds)
	if err != nil || p.first.Builds == nil {
		return last, err
	}
	return p.ruleOutOutage(ctx, last, p.first)
}

// planAnew runs a set of builds whether or not it has run.
func (p planner) planAnew(ctx context.Context, label string, builds trial.Builds) (probe.Run, error) {
	failed := func(seen symptom.Observation) bool { return len(seen.Failures) > 0 }
	runs, err := p.Prober.Until(ctx, probe.Request{Label: label, Builds: builds}, p.Spec.Repeat, failed)
	if err != nil {
		return probe.Run{}, err
	}
	for _, run := range runs {
		if err := p.ledger.Add(run.Entry()); err != nil {
			return run, err
		}
	}
	last := runs[len(runs)-1]
	p.Journal.Say("Plan %d, of %s: %s", p.workshop.plans(), label, p.Journal.Reason(outlineOf(last.Seen)))
	return last, nil
}

func outlineOf(seen symptom.Observation) trial.Verdict {
	verdict := seen.Verdict()
	if seen.Plan != nil && len(seen.Plan.Changes) > 0 && len(seen.Failures) == 0 {
		verdict.Reason = words.Count(len(seen.Plan.Changes), "change")
	}
	return verdict
}

// ruleOutOutage plans two sets in turn if the first has transient errors, and returns the run that then counts for it.
func (p planner) ruleOutOutage(ctx context.Context, run, other probe.Run) (probe.Run, error) {
	if len(run.Seen.TransientErrors()) == 0 {
		return run, nil
	}
	p.Journal.Say("Planning two sets of versions in turn, to tell an outage from a release's own error")
	run.Label = cmp.Or(run.Label, "the failing versions")
	other.Label = cmp.Or(other.Label, "the other versions")
	run, err := p.Prober.Alternate(ctx, run, other.Request)
	if err != nil {
		return run, err
	}
	for _, s := range run.Seen.TransientErrors() {
		if !slices.ContainsFunc(other.Seen.Failures, s.Is) {
			return run, fmt.Errorf("the plan of %s fails with what may be an outage (%s): try again with --resume",
				run.Label, s.Message)
		}
	}
	return run, p.ledger.Add(run.Entry())
}
