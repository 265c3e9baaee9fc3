package symptom

import (
	"testing"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/replay"
	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestVerdictsOnTheRepliesToAnotherWrite(t *testing.T) {
	write := func(reply uint64, d replay.Difference) []replay.Alteration {
		return []replay.Alteration{{Reply: reply, Thing: []uint64{reply}, Differences: []replay.Difference{d}}}
	}
	changed := replay.Difference{Field: "size"}
	dropped := replay.Difference{Field: "size", Dropped: true}
	empty := func(name string) replay.Difference { return replay.Difference{Field: name, Empty: true} }
	long := func(sent uint64) replay.Difference { return replay.Difference{Sent: sent} }
	for name, test := range map[string]struct {
		inStart, inRun []replay.Alteration
		withdrawn      bool
		differsIn      string
	}{
		"it has another value":       {inRun: write('2', changed), withdrawn: true},
		"it is empty":                {inRun: write('2', empty("size")), differsIn: "size"},
		"the failure names it":       {inRun: write('2', empty("p.diskType")), withdrawn: true},
		"it is another resource's":   {inRun: write('1', changed)},
		"the start failed before it": {inRun: write('3', changed)},
		"it varies by itself":        {inStart: write('2', changed), inRun: write('2', changed)},
		"the same long body":         {inStart: write('2', long(1)), inRun: write('2', long(1))},
		"another long body":          {inStart: write('2', long(1)), inRun: write('2', long(2)), withdrawn: true},
		"it varies, and is dropped":  {inStart: write('2', changed), inRun: write('2', dropped), withdrawn: true},
	} {
		start := crashIn(trial.Applying)
		start.Failure.Message = "no disk_type"
		start.Replay = &replay.Use{
			Replies: []uint64{'1', '2'}, Alterations: test.inStart,
			Suspects: []replay.Suspect{{Reply: '2', Thing: []uint64{'2'}}},
		}
		a := []string{"x.a"}
		for want, run := range map[trial.Cause]trial.Result{
			trial.Shown: start, trial.Ended: replayed(trial.Applying, "12", a, a),
		} {
			run.Replay = &replay.Use{Replies: []uint64{'1', '2'}, Alterations: test.inRun}
			if test.withdrawn {
				want = trial.OtherRequest
			}
			if got := judgeAgainst(start, run); got.Cause != want || got.DiffersIn != test.differsIn {
				t.Errorf("%s: got %+v, want %s", name, got, want)
			}
		}
	}
}
