package symptom

import (
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func errorAt(address, summary string) Symptom {
	return Of(*failure.FromErrors([]failure.Diagnostic{{Summary: summary, Address: address, FromProvider: true}}))
}

func TestATestIsGoodOnlyIfItReachedTheRunThatFailed(t *testing.T) {
	sought, beside := errorAt("a.b", "sought"), errorAt("c.d", "beside")
	start := Observation{
		Phase: trial.PhaseOf(tfcmd.Test), Failures: []Symptom{sought, beside}, Tests: map[string]bool{"first": true, "second": false},
	}
	refusedAt := func(address string) *Fence { return &Fence{Errors: []Symptom{errorAt(address, "refused")}} }
	for name, c := range map[string]struct {
		tests    map[string]bool
		failures []Symptom
		fence    *Fence
		want     bisect.Verdict
	}{
		"only the familiar error":      {start.Tests, []Symptom{beside}, &Fence{}, bisect.Good},
		"that error, in an early run":  {map[string]bool{"first": false}, []Symptom{beside}, &Fence{}, bisect.Untestable},
		"another error":                {start.Tests, []Symptom{errorAt("a.b", "other")}, &Fence{}, bisect.Different},
		"the fence, in an early run":   {map[string]bool{"first": false}, nil, refusedAt("a.b"), bisect.Untestable},
		"the fence, at its resource":   {start.Tests, nil, refusedAt("a.b"), bisect.Good},
		"the fence, at another":        {start.Tests, nil, refusedAt("e.f"), bisect.Untestable},
		"the fence, after it had gone": {map[string]bool{"second": true, "third": false}, nil, refusedAt("e.f"), bisect.Good},
	} {
		seen := Observation{Phase: trial.PhaseOf(tfcmd.Test), Tests: c.tests, Failures: c.failures, Fence: c.fence}
		if got := MatchersFor(start, sought)[0].Judge(seen); got.Is != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestAnApplyThatTheFenceStoppedSaysNothingOfThePlanAfterIt(t *testing.T) {
	start := Observation{Phase: trial.Replanning, Ended: true, Plan: &Plan{Changes: []Change{{Address: "a.b", Action: runner.Update}}}}
	stopped := Observation{Phase: trial.Applying, Fence: &Fence{Started: map[string]bool{"a.b": true}, Stopped: true}}
	if got := MatchersFor(start, AnyChange{}.Pick(start)...)[0].Judge(stopped); got.Is != bisect.Untestable {
		t.Errorf("got %+v", got)
	}
}

func TestATimeoutIsASymptomOnlyIfAskedForAndNotTheFences(t *testing.T) {
	hung := trial.Result{Phase: trial.Applying}
	hung.Cut, hung.Hang = "timed out", &failure.Failure{Kind: failure.Timeout}
	refused := hung
	refused.Fence = &runner.Fenced{Refused: true}
	start := Hang{}.Read(hung)
	sought := MatchersFor(start, Hang{}.Pick(start)...)[0]
	for name, c := range map[string]struct {
		seen Observation
		want bisect.Verdict
	}{
		"asked for":       {start, bisect.Bad},
		"not asked for":   {AnyFailure{}.Read(hung), bisect.Untestable},
		"after a refusal": {Hang{}.Read(refused), bisect.Untestable},
		"flooded":         {Hang{}.Read(trial.Result{Outcome: runner.Outcome{Cut: "flooded"}}), bisect.Untestable},
	} {
		if got := sought.Judge(c.seen); got.Is != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}
