package investigate

import (
	"testing"

	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/replay"
	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestAReplayThatStopsShortOfTheRecordedFailureShowsNothing(t *testing.T) {
	whole := symptom.Observation{Phase: trial.Planning, Ended: true, Replay: &replay.Use{Recorded: 1}}
	stopped := symptom.Observation{
		Phase:  trial.Planning,
		Fence:  &symptom.Fence{},
		Replay: &replay.Use{Recorded: 1, Misses: []replay.Miss{{Request: "GET api/a", After: 1}}},
	}
	for name, test := range map[string]struct {
		failed bool
		start  spec.Start
		seen   symptom.Observation
		cause  trial.Cause
		want   report.Outcome
	}{
		"the recorded release stops":      {true, spec.Start{}, stopped, trial.NotRecorded, report.NotTested},
		"it gets to the end":              {true, spec.Start{}, whole, trial.Ended, report.NotReproduced},
		"so does one that --bad names":    {true, spec.Start{Newest: true}, stopped, trial.NotRecorded, report.NotTested},
		"the recorded command had passed": {false, spec.Start{}, stopped, trial.EndOfRecording, report.NotReproduced},
	} {
		sp := specOf(t, spec.Request{Start: test.start})
		sp.Origin.Recorded = &trial.Recorded{Failed: test.failed}
		outcome := Reproduction{Tried: []probe.Run{{Seen: test.seen}}}.outcomeOfMiss(sp)
		if cause := verdictOfTry(sp, test.seen).Cause; outcome != test.want || cause != test.cause {
			t.Errorf("%s: got %s and %s, want %s and %s", name, outcome, cause, test.want, test.cause)
		}
	}
}
