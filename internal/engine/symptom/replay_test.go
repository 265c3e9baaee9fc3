package symptom

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/replay"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// replayed makes a run of steps: a digit takes that reply, "?" is a miss that
// goes unreported, and "a" or "b" one that x.a or x.b fails at.
func replayed(phase trial.Phase, steps string, started, finished []string) trial.Result {
	res := trial.Result{Phase: phase, Replay: &replay.Use{Recorded: 3}}
	res.Started, res.Finished, res.Fence = set(started...), set(finished...), &runner.Fenced{}
	for _, step := range steps {
		if '0' <= step && step <= '9' {
			res.Replay.Replies = append(res.Replay.Replies, uint64(step))
			continue
		}
		request := "GET api/" + string(step)
		res.Replay.Misses = append(res.Replay.Misses, replay.Miss{Request: request, Key: uint64(step), After: len(res.Replay.Replies)})
		res.Fence.Refused, res.Fence.Requests = true, append(res.Fence.Requests, request)
		if step != '?' {
			res.Fence.Errors = append(res.Fence.Errors, failure.Diagnostic{Summary: "refused " + request, Address: "x." + string(step)})
		}
	}
	if res.Complete = len(res.Fence.Errors) == 0; res.Complete && phase == trial.Planning {
		res.Fence = nil
	}
	return res
}

func TestReplayedVerdicts(t *testing.T) {
	a, both := []string{"x.a"}, []string{"x.a", "x.b"}
	const plan, apply = trial.Planning, trial.Applying
	for name, test := range map[string]struct {
		failsIn trial.Phase
		run     trial.Result
		want    trial.Cause
		names   string
	}{
		"all is answered":                    {apply, replayed(apply, "1", a, a), trial.Ended, ""},
		"it asks for more after the replies": {apply, replayed(apply, "12a", a, nil), trial.EndOfRecording, "api/a"},
		"it asks for more before them":       {apply, replayed(apply, "1a", a, nil), trial.NotRecorded, "api/a"},
		"it goes on after an early miss":     {apply, replayed(apply, "1?2", a, a), trial.NotRecorded, "api/?"},
		"it goes on after a late miss":       {apply, replayed(apply, "12?", a, a), trial.Ended, ""},
		"a bystander misses early":           {apply, replayed(apply, "b1", both, a), trial.Ended, ""},
		"so does it, and then the resource":  {apply, replayed(apply, "b12a", both, nil), trial.EndOfRecording, "api/a"},
		"the change never begins":            {apply, replayed(apply, "12b", []string{"x.b"}, nil), trial.NotRecorded, "api/b"},
		"the plan misses":                    {apply, replayed(plan, "12a", nil, nil), trial.NotRecorded, "api/a"},
		"a plan asks for more at the end":    {plan, replayed(plan, "12a", nil, nil), trial.EndOfRecording, "api/a"},
		"a plan asks for more too soon":      {plan, replayed(plan, "1a", nil, nil), trial.NotRecorded, "api/a"},
		"what it may wait for misses":        {plan, replayed(plan, "12b", nil, nil), trial.NotRecorded, "api/b"},
		"only the apply misses":              {plan, replayed(apply, "12b", both, nil), trial.Ended, ""},
	} {
		start := crashIn(test.failsIn)
		start.Replay = replayed(test.failsIn, "12", nil, nil).Replay
		got := judgeAgainst(start, test.run)
		if got.Cause != test.want || (got.Is == bisect.Good) == (got.Cause == trial.NotRecorded) ||
			!strings.Contains(got.Reason, test.names) {
			t.Errorf("%s: got %+v, want %s", name, got, test.want)
		}
	}
}

func TestAReplayWithNoFailingRunGoesByTheRecordingsEnd(t *testing.T) {
	for steps, want := range map[string]trial.Cause{"1": trial.Ended, "123a": trial.EndOfRecording, "12a3": trial.NotRecorded} {
		if got := Observe(replayed(trial.Applying, steps, []string{"x.a"}, nil)).Verdict(); got.Cause != want {
			t.Errorf("%s: got %+v, want %s", steps, got, want)
		}
	}
}

func TestAReplayThatTheFenceItselfStops(t *testing.T) {
	start := crashIn(trial.Applying)
	start.Replay = replayed(trial.Applying, "12", nil, nil).Replay
	run := replayed(trial.Applying, "1a", []string{"x.a"}, nil)
	run.Replay.Misses = nil // it dialled the API without the proxy
	if got := judgeAgainst(start, run); got.Is != bisect.Untestable {
		t.Errorf("got %+v", got)
	}
}

func TestAReplayIsJudgedByTheResourcesOwnCalls(t *testing.T) {
	a := []string{"x.a"}
	for name, test := range map[string]struct {
		steps    string
		thing    []uint64 // of the miss
		rejected uint64
		want     trial.Cause
	}{
		"it had its own replies":            {"2a", []uint64{'2'}, 0, trial.EndOfRecording},
		"it lacks one of them":              {"2a", []uint64{'1', '2'}, 0, trial.NotRecorded},
		"it stops at another thing":         {"1a", []uint64{'1'}, 0, trial.NotRecorded},
		"another resource goes on":          {"?12", []uint64{'1'}, 0, trial.Ended},
		"the resource itself goes on":       {"?12", []uint64{'2'}, 0, trial.NotRecorded},
		"it sends the rejected write anew":  {"1a", nil, '2', trial.OtherRequest},
		"the start never sent that request": {"1a", nil, '3', trial.NotRecorded},
	} {
		start := crashIn(trial.Applying)
		start.Replay = &replay.Use{
			Replies: []uint64{'1', '2'}, Rejected: []uint64{'2'},
			Suspects: []replay.Suspect{{Reply: '2', Thing: []uint64{'2'}}},
		}
		run := replayed(trial.Applying, test.steps, a, nil)
		miss := &run.Replay.Misses[0]
		miss.Thing = test.thing
		miss.Rejected = test.rejected
		miss.Fields = []string{"signoff"}
		got := judgeAgainst(start, run)
		if got.Cause != test.want || strings.Contains(got.Reason, "signoff") != (test.want == trial.OtherRequest) {
			t.Errorf("%s: got %+v, want %s", name, got, test.want)
		}
	}
}
