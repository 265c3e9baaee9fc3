package investigate

import (
	"context"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner/failure"
)

const (
	// largeFrom is the number of instances from which narrow runs pay. Terraform reads fewer all at once.
	largeFrom = 10
	// A search makes some twenty probes. With one instance in 500 each, they add a twenty-fifth of a plan.
	instancesPerTarget = 500
	// maxTargets keeps a command line within what every system accepts.
	maxTargets = 200
)

// Narrows reports whether the command may be run on some targets, and the configuration is large enough for that to pay.
func (s Setting) Narrows() bool { return s.Resources >= largeFrom && s.Spec.Command.MayNarrow() }

// NarrowsTo reports whether a run of these targets is worth making in the place of the whole.
func (s Setting) NarrowsTo(targets []string) bool {
	return s.Narrows() && len(targets) > 0 && len(targets) <= min(s.Resources/2, maxTargets)
}

// ReadsLittle reports whether a narrow run is worth making again, given all that its targets depend on.
// With more than half of the instances, the runs of a short search cost more than they save.
func (s Setting) ReadsLittle(narrow symptom.Observation) bool { return narrow.Reads <= s.Resources/2 }

// narrow chooses one set of targets for all the searches, so that they share their runs.
func narrow(ctx context.Context, s Setting, searches []*symptomSearch) (err error) {
	steady := slices.IndexFunc(searches, func(q *symptomSearch) bool { return !q.search.Evidence().Intermittent })
	if s.Spec.All || !s.Narrows() || steady < 0 {
		return nil
	}
	targeter := targeterOf(s.Stored)
	scout := &scout{Setting: s}
	var all []string
	for _, q := range searches {
		all = append(all, targeter.targetsOf(q.Symptom)...)
	}
	all = sortedSet(all)
	targets := all
	var standIns map[string]*symptomSearch
	if few := max(1, s.Resources/instancesPerTarget); len(all) > few {
		targets, standIns, err = scout.sample(ctx, targeter, searches, few)
	}
	if err != nil || !s.NarrowsTo(targets) {
		return err
	}
	seen, err := scout.run(ctx, searches[steady], targets)
	if err != nil || len(seen.MissingTargets()) > 0 || !s.ReadsLittle(seen) {
		return err
	}
	common := search.Narrowing[symptom.Observation]{Scope: scout.scopeOf(targets)}
	if s.NarrowsTo(all) {
		common.Wider = scout.scopeOf(all)
	}
	for _, q := range searches {
		q.search.Policy.MayNarrow = true
		q.search.Narrowing = common
		standIn := standIns[q.Likeness()]
		if standIn != nil && !slices.Contains(targets, targeter.targetOf(q.Addresses[0])) {
			q.search.Narrowing.StandIn = standIn.judge
		}
	}
	return nil
}

// sample chooses a few of the resources that the symptoms name: those behind a crash, one for each error,
// and one for each likeness of change. It returns the search of the change that stands for each likeness.
func (s *scout) sample(
	ctx context.Context, t targeter, searches []*symptomSearch, few int,
) (targets []string, standIns map[string]*symptomSearch, err error) {
	standIns = map[string]*symptomSearch{}
	for _, q := range searches {
		own := t.targetsOf(q.Symptom)
		switch {
		case len(own) == 0:
		case q.Kind == failure.Crash && !q.DataRace():
			own, err = culprits(own, few, func(some []string) (bool, error) { return s.shows(ctx, q, some) })
		case q.Kind == failure.Error:
			own = own[:1]
		case q.Kind == failure.Diff && standIns[q.Likeness()] != nil:
			own = nil
		case q.Kind == failure.Diff:
			standIns[q.Likeness()] = q
		}
		if err != nil {
			return nil, nil, err
		}
		targets = append(targets, own...)
	}
	return sortedSet(targets), standIns, nil
}

// culprits halves the resources that a crash names, as those include every one that was waiting
// for the provider when it died. It returns all of them if no few crash by themselves.
func culprits(named []string, few int, shows func([]string) (bool, error)) ([]string, error) {
	rest := named
	for len(rest) > few {
		half := len(rest) / 2
		shown, err := shows(rest[:half])
		if err != nil {
			return nil, err
		}
		if shown {
			rest = rest[:half]
		} else {
			rest = rest[half:]
		}
	}
	if len(rest) == len(named) {
		return named, nil
	}
	shown, err := shows(rest)
	if !shown {
		return named, err
	}
	return rest, err
}

// A scout tries targets on the start release.
type scout struct {
	Setting
	// moved are the resources with a move pending, without which Terraform plans no targets.
	moved []string
}

func (s *scout) scopeOf(targets []string) search.Scope {
	return search.ScopeOf(slices.Concat(targets, s.moved))
}

// run adds to the targets the moved resources that Terraform asks for, unless those are too many to pay.
func (s *scout) run(ctx context.Context, q *symptomSearch, targets []string) (symptom.Observation, error) {
	for {
		conditions := search.Conditions{Tuned: q.search.Evidence().Tuned, Narrow: true, Scope: s.scopeOf(targets)}
		run, err := q.search.RunOnce(ctx, q.history.Start, conditions)
		moved := sortedSet(slices.Concat(s.moved, run.Seen.MissingTargets()))
		if err != nil || len(moved) == len(s.moved) || len(moved) > maxTargets ||
			instancesOf(moved, s.Stored) > s.Resources/2 {
			return run.Seen, err
		}
		s.moved = moved
	}
}

// shows reports whether the start release has a symptom with some targets alone.
func (s *scout) shows(ctx context.Context, q *symptomSearch, targets []string) (bool, error) {
	seen, err := s.run(ctx, q, targets)
	return err == nil && q.Judge(seen).Is == bisect.Bad, err
}

// instancesOf counts the stored instances that belong to some resources.
func instancesOf(resources, stored []string) (count int) {
	for _, address := range stored {
		holds := func(resource string) bool {
			key, found := strings.CutPrefix(address, resource)
			return found && (key == "" || key[0] == '[')
		}
		if slices.ContainsFunc(resources, holds) {
			count++
		}
	}
	return count
}

// mayComeOfTargeting reports whether a narrow run has a new error that names no resource. Terraform gives
// one for a release of a module that has moved something outside the targets, though its whole plan works.
// It also reports a run that fits --match in none of its failures, as Terraform's warning about targets may fit.
func mayComeOfTargeting(start, narrow symptom.Observation) bool {
	fits := func(s symptom.Symptom) bool { return s.MatchesRule }
	if narrow.Matches && !slices.ContainsFunc(narrow.Failures, fits) && slices.ContainsFunc(start.Failures, fits) {
		return true
	}
	return slices.ContainsFunc(narrow.Failures, func(s symptom.Symptom) bool {
		return s.Kind == failure.Error && len(s.Addresses) == 0 && !slices.ContainsFunc(start.Failures, s.Is)
	})
}

// moduleInstance matches the outermost module instance in an address that has a key. The group is its call.
var moduleInstance = lazyregexp.New(`^((?:module\.[^.\[]+\.)*module\.[^.\[]+)\[(?:\d+|"(?:[^"\\]|\\.)*")\]`)

// A targeter knows how many resources the state has in each module instance, and how many instances each call has.
type targeter struct{ resources, instances map[string]int }

func targeterOf(stored []string) targeter {
	t := targeter{resources: map[string]int{}, instances: map[string]int{}}
	for _, address := range stored {
		if m := moduleInstance.FindStringSubmatch(address); m != nil {
			if t.resources[m[0]] == 0 {
				t.instances[m[1]]++
			}
			t.resources[m[0]]++
		}
	}
	return t
}

// targetOf returns a resource's address, or its module instance. Terraform reads what
// a target depends on in every instance of the module, unless that is a target too.
func (t targeter) targetOf(address string) string {
	if m := moduleInstance.FindStringSubmatch(address); m != nil && t.resources[m[0]] <= t.instances[m[1]] {
		return m[0]
	}
	return address
}

// targetsOf returns none for a symptom of a provider block or an output. It may yet show with the targets of another.
func (t targeter) targetsOf(s symptom.Symptom) (targets []string) {
	for _, address := range s.Addresses {
		if !symptom.IsProviderAddress(address) && !trial.IsOutput(address) {
			targets = append(targets, t.targetOf(address))
		}
	}
	return sortedSet(targets)
}

func sortedSet(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}
