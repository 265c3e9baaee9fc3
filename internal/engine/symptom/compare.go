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

// IsHarmful reports whether a symptom is a failure or destroys something, as opposed to an update or a create.
func (s Symptom) IsHarmful() bool {
	return s.change == nil || s.change.Action == runner.Delete || s.change.Action == runner.Replace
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

// A Comparison says what a run shows that its baseline does not. Each list keeps the order of All.
type Comparison struct {
	// New are the symptoms that the baseline got far enough to show, and did not. No transient error is among them.
	New []Symptom
	// Unknown are those that it did not get far enough for.
	Unknown []Symptom
	// Doubt says why a run with nothing new is no all-clear, and Reason quotes the failure or change behind that.
	Doubt  Doubt
	Reason string
}

// A Doubt is what keeps a run with no new symptom from being an all-clear.
type Doubt int

// The doubts. Where several apply, a comparison has the first.
const (
	NoDoubt          Doubt = iota
	NotTested              // the run is untestable
	BaselineTooShort       // it has Unknown symptoms
	BothFail               // it fails as the baseline does, which may hide more
	PlanUnreadable         // its changes are not known
)

// Compare holds every symptom of a run against its baseline.
func Compare(before, now Observation) Comparison { return compare(before, now, now.All()) }

// CompareWhole counts the changes that the configuration asks for as well. With another
// version of a module it may ask for others, such as to destroy what was renamed.
func CompareWhole(before, now Observation) Comparison {
	return compare(before, now, now.symptoms(now.Plan.where(func(Change) bool { return true }), true))
}

func compare(before, now Observation, symptoms []Symptom) (c Comparison) {
	for _, s := range MatchersFor(now, symptoms...) {
		switch onBaseline := s.Judge(before).Is; {
		case onBaseline == bisect.Good && !s.transient():
			c.New = append(c.New, s.Symptom)
		case onBaseline != bisect.Good && onBaseline != bisect.Bad:
			c.Unknown = append(c.Unknown, s.Symptom)
		}
	}
	if len(c.New) == 0 {
		c.Doubt, c.Reason = doubtAbout(now, c.Unknown)
	}
	return c
}

func doubtAbout(now Observation, unknown []Symptom) (_ Doubt, reason string) {
	switch verdict := now.Verdict(); {
	case verdict.Is == bisect.Untestable:
		return NotTested, verdict.Reason
	case len(unknown) > 0:
		return BaselineTooShort, Summary(unknown).Message
	case len(now.Failures) > 0:
		return BothFail, verdict.Reason
	case now.Plan != nil && now.Plan.Unreadable != "":
		return PlanUnreadable, now.Plan.Unreadable
	}
	return NoDoubt, ""
}

// Summary is the one failure that stands for symptoms: the first, or if that is a change, all the changes.
func Summary(symptoms []Symptom) failure.Failure {
	if symptoms[0].Kind == failure.Diff {
		return FailureOf(ChangesOf(symptoms))
	}
	return symptoms[0].Failure
}
