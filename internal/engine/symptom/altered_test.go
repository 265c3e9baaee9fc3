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
	shown := replay.Difference{Field: "size", Shows: true}
	dropped := replay.Difference{Field: "size", Shows: true, Dropped: true}
	for name, test := range map[string]struct {
		inStart, inRun []replay.Alteration
		withdrawn      bool
		differsIn      string
	}{
		"the replies show it":        {inRun: write('2', shown), withdrawn: true},
		"nothing shows it":           {inRun: write('2', replay.Difference{Field: "size"}), differsIn: "size"},
		"the failure names it":       {inRun: write('2', replay.Difference{Field: "p.diskType"}), withdrawn: true},
		"it is another resource's":   {inRun: write('1', shown)},
		"the start failed before it": {inRun: write('3', shown)},
		"it varies by itself":        {inStart: write('2', shown), inRun: write('2', shown)},
		"it varies, and is dropped":  {inStart: write('2', shown), inRun: write('2', dropped), withdrawn: true},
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
