package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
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
	ledger *probe.Ledger
	// baseline is what every other plan is held against: the old set, as far as it can run today's configuration.
	baseline probe.Run
}

// raising returns builds in which dependencies have their new version.
func raising(builds trial.Builds, raised ...dependency) trial.Builds {
	for _, d := range raised {
		builds = builds.With(d.At(d.to))
	}
	return builds
}

func namesOf(dependencies []dependency) string {
	var names []string
	for _, d := range dependencies {
		names = append(names, d.Name+" "+d.to.String())
	}
	return words.List(names)
}

// planned returns what a set of builds showed, if it has run.
func (p planner) planned(builds trial.Builds) (run probe.Run, ran bool) {
	key := builds.Key()
	for _, entry := range p.ledger.Runs() {
		if entry.Key == key && (!ran || outweighs(entry, run)) {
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
			return run, fmt.Errorf("the plan with %s fails with what may be an outage (%s): try again with --resume",
				run.Label, s.Message)
		}
	}
	return run, p.ledger.Add(run.Entry())
}

// plan runs a set of builds with stock settings, unless it has run.
func (p planner) plan(ctx context.Context, label string, builds trial.Builds) (probe.Run, error) {
	if run, ran := p.planned(builds); ran {
		return run, nil
	}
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
	p.Journal.Say("Planned with %s: %s", label, p.Journal.Reason(outlineOf(last.Seen)))
	if p.baseline.Builds == nil {
		return last, nil
	}
	return p.ruleOutOutage(ctx, last, p.baseline)
}

func outlineOf(seen symptom.Observation) trial.Verdict {
	verdict := seen.Verdict()
	if seen.Plan != nil && len(seen.Plan.Changes) > 0 {
		verdict.Reason = words.Count(len(seen.Plan.Changes), "change")
	}
	return verdict
}

// with plans a base with some dependencies raised.
func (p planner) with(ctx context.Context, base trial.Builds, raised ...dependency) (probe.Run, error) {
	return p.plan(ctx, namesOf(raised), raising(base, raised...))
}

// A test says whether a run has what is being traced to a dependency.
type test func(symptom.Observation) bisect.Verdict

// blame returns the fewest of the candidates that, raised on base, make a test bad. All of them together do, and
// none does not. suspects are tried alone first. Otherwise it takes about log n plans for each one that it returns.
func (p planner) blame(
	ctx context.Context, base trial.Builds, candidates, suspects []dependency, shows test,
) ([]dependency, error) {
	for _, suspect := range suspects {
		run, err := p.with(ctx, base, suspect)
		if err != nil || shows(run.Seen) == bisect.Bad {
			return []dependency{suspect}, err
		}
	}
	var culprits []dependency
	for len(candidates) > 0 {
		// The shortest prefix that fails ends in a culprit, and any partner comes before it.
		walk := bisect.Search{Len: len(candidates) + 1, Start: len(candidates), Halve: true}
		known := map[int]bisect.Verdict{0: bisect.Good}
		err := walk.Run(ctx, known, func(ctx context.Context, n int) (bisect.Verdict, error) {
			run, err := p.with(ctx, base, slices.Concat(culprits, candidates[:n])...)
			return shows(run.Seen), err
		})
		if err != nil {
			return nil, err
		}
		shortest, _ := walk.Edges(known)
		culprits = append(culprits, candidates[shortest.Bad-1])
		candidates = candidates[:shortest.Bad-1]
		run, err := p.with(ctx, base, culprits...)
		if err != nil || shows(run.Seen) == bisect.Bad {
			return culprits, err
		}
	}
	return nil, fmt.Errorf("the plans of %s contradict each other: if the failure is intermittent, add --repeat 10",
		namesOf(culprits))
}

// suspectsOf returns the candidates that a symptom points at: the modules that hold its resource, then its provider.
func (p planner) suspectsOf(s symptom.Symptom, candidates []dependency) (suspects []dependency) {
	for _, pointed := range slices.Concat(p.Subjects.Holding(s.Failure), p.Subjects.PointedAt(s.Failure)) {
		if i := slices.IndexFunc(candidates, func(d dependency) bool { return d.Product == pointed.Product }); i >= 0 {
			suspects = append(suspects, candidates[i])
		}
	}
	return suspects[:min(len(suspects), 2)]
}

// without returns the dependencies that are not among others.
func without(all []dependency, others ...dependency) []dependency {
	return slices.DeleteFunc(slices.Clone(all), func(d dependency) bool {
		return slices.ContainsFunc(others, func(other dependency) bool { return other.Product == d.Product })
	})
}
