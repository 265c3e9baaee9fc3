package symptom

import (
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// Harm ranks a symptom, the worst lowest: a crash, an error, a resource that is
// destroyed, one that is updated, one that is created, and an output.
func Harm(s Symptom) int {
	switch {
	case s.Kind == failure.Crash:
		return 0
	case s.change == nil:
		return 1
	case s.change.Action == runner.Delete || s.change.Action == runner.Replace:
		return 2
	case trial.IsOutput(s.change.Address):
		return 5
	case s.change.Action == runner.Update:
		return 3
	}
	return 4
}

func byHarm(symptoms []Symptom) []Symptom {
	slices.SortStableFunc(symptoms, func(a, b Symptom) int { return Harm(a) - Harm(b) })
	return symptoms
}

// All returns every symptom of a run, the most harmful first.
func (o Observation) All() []Symptom { return o.symptoms(o.Plan.Unasked(), false) }

// AllWithDeletes adds what is destroyed because the configuration no longer has it, as after a module's rename.
func (o Observation) AllWithDeletes() []Symptom {
	return o.symptoms(o.Plan.where(func(c Change) bool { return !c.FromConfig || c.Action == runner.Delete }), true)
}

func (o Observation) symptoms(changes []Change, evenAsked bool) []Symptom {
	all := slices.Clone(o.Failures)
	for _, c := range changes {
		if u := (unwanted{Change: c, replacement: c.Action == runner.Replace, evenAsked: evenAsked}); u.replacement {
			all = append(all, u.symptom())
		} else {
			all = append(all, u.byAttribute()...)
		}
	}
	return byHarm(all)
}

// A Comparison sorts the symptoms of one run by what an earlier run says of them. Each list keeps the order of All.
type Comparison struct {
	New     []Symptom // the earlier run got far enough to show them, and did not
	Unknown []Symptom // it did not get that far
	Old     []Symptom // it showed them too
}

// Compare holds every symptom of a run against another run.
func Compare(before, now Observation) Comparison { return compare(before, now, now.All()) }

// CompareWhole counts the changes that the configuration asks for as well. With another
// version of a module it may ask for others, such as to destroy what was renamed.
func CompareWhole(before, now Observation) Comparison {
	return compare(before, now, now.symptoms(now.Plan.where(func(Change) bool { return true }), true))
}

func compare(before, now Observation, symptoms []Symptom) (c Comparison) {
	for _, s := range MatchersFor(now, symptoms...) {
		switch s.Judge(before).Is {
		case bisect.Good:
			c.New = append(c.New, s.Symptom)
		case bisect.Bad:
			c.Old = append(c.Old, s.Symptom)
		default:
			c.Unknown = append(c.Unknown, s.Symptom)
		}
	}
	return c
}

// Summary is the one failure that stands for symptoms: the first, or if that is a change, all the changes.
func Summary(symptoms []Symptom) failure.Failure {
	if symptoms[0].Kind == failure.Diff {
		return FailureOf(ChangesOf(symptoms))
	}
	return symptoms[0].Failure
}
