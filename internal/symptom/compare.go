package symptom

import (
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// All returns every symptom of a run, the most harmful first: a crash, errors, replacements, other changes.
func (o Observation) All() []Symptom {
	others := slices.DeleteFunc(o.Plan.Alterations(), func(s Symptom) bool { return s.change.Action == runner.Replace })
	return slices.Concat(o.Failures, o.Plan.Replacements(), others)
}

// A Comparison sorts the symptoms of one run by what an earlier run says of them. Each list keeps the order of All.
type Comparison struct {
	New     []Symptom // the earlier run got far enough to show them, and did not
	Unknown []Symptom // it did not get that far
	Old     []Symptom // it showed them too
}

// Compare holds every symptom of a run against another run.
func Compare(before, now Observation) (c Comparison) {
	for _, s := range Seek(now, now.All()...) {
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
