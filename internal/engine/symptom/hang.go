package symptom

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// Hang asks about a command that outlasts its timeout. That is one symptom, wherever it is stuck.
type Hang struct{}

// Read implements Rule.
func (Hang) Read(res trial.Result) Observation {
	o := Observe(res)
	o.Took = res.Longest
	switch {
	case res.Hang == nil:
	case res.Fence != nil && res.Fence.Refused:
		o.Inconclusive = new(trial.Untestable(trial.AtFence, res.Cut+", and may have been waiting for what the fence refused"))
	default:
		o.Inconclusive = nil
		o.Failures = append([]Symptom{Of(*res.Hang)}, errorsBeforeTheCut(res.Failure)...)
	}
	return o
}

// errorsBeforeTheCut returns the errors of a stopped run that stopping it did not bring about.
func errorsBeforeTheCut(f *failure.Failure) []Symptom {
	if f == nil {
		return nil
	}
	return ofErrors(slices.DeleteFunc(slices.Clone(f.Errors), failure.Diagnostic.Interrupted))
}

// Pick implements Rule.
func (Hang) Pick(o Observation) []Symptom {
	if !o.TimedOut() {
		return nil
	}
	return o.Failures[:1:1]
}

// Needs implements Rule.
func (Hang) Needs() Needs { return Needs{Timing: true} }

// TimedOut reports whether the run showed a timeout, which only Hang takes for a symptom.
func (o Observation) TimedOut() bool {
	return len(o.Failures) > 0 && o.Failures[0].Kind == failure.Timeout
}
