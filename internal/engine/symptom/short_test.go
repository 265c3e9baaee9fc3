package symptom

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/replay"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// stoppedWith is an apply in which the change to x.a ended with an error of the fence's.
func stoppedWith(message string, refused ...string) trial.Result {
	fence := &runner.Fenced{
		Refused: true, RefusedChange: true, Requests: refused,
		Errors: []failure.Diagnostic{{Summary: message, Address: "x.a"}},
	}
	return trial.Result{Phase: trial.Applying, Outcome: runner.Outcome{Started: set("x.a"), Fence: fence}}
}

func TestOnlyARefusedWriteIsAsFarAsTheFence(t *testing.T) {
	const refused = `: dial tcp: connection refused`
	for name, c := range map[string]struct {
		run trial.Result
		at  string // "" for a write
	}{
		"a write":             {stoppedWith(`Post "https://api/queues"` + refused), ""},
		"a write at the gate": {stoppedWith("refused POST aws (CreateQueue)", "GET api/b", "POST aws (CreateQueue)"), ""},
		"a file":              {stoppedWith("read-only file system"), ""},
		"a read":              {stoppedWith(`Get "https://api/queues/a"` + refused), "GET api/queues/a"},
		"a read by POST":      {stoppedWith("refused POST aws (BatchGetItem)", "POST aws (BatchGetItem)"), "BatchGetItem"},
		"a token":             {stoppedWith(`Post "https://login/t/oauth2/v2.0/token"` + refused), "POST login/t/oauth2"},
		"a token for a write": {
			stoppedWith(`Put "https://api/a": Get "http://metadata.test/instance/service-accounts/default/token?s=x"` + refused),
			"GET metadata.test/instance",
		},
		"a session for a write": {
			stoppedWith(`Post "https://api/a": Put "http://metadata.test/latest/api/token"` + refused), "PUT metadata.test",
		},
		"a login that is not quoted": {
			stoppedWith("Post \"https://api/a\": getting\ncredentials: exec: executable aws failed"), "a login",
		},
		"a metadata server's error": {
			stoppedWith(`Post "https://api/a": compute: Received 502 ` + "`dial tcp: no route to host`"), "a login",
		},
		"a managed identity":     {stoppedWith("ManagedIdentityAuthorizer: failed to request token" + refused), "a login"},
		"a credential tool":      {stoppedWith("exit status 1", traffic.ChildConnection), traffic.ChildConnection},
		"an error that hides it": {stoppedWith("no", "POST aws (AssumeRole)", "GET api/a"), "AssumeRole"},
		"and a write beside it":  {stoppedWith("no", "GET api/a", "PUT api/a"), ""},
	} {
		want := bisect.Untestable
		if c.at == "" {
			want = bisect.Good
		}
		for _, got := range []trial.Verdict{judgeAgainst(crashIn(trial.Applying), c.run), Observe(c.run).Verdict()} {
			if got.Is != want || got.Cause != trial.AtFence || !strings.Contains(got.Reason, c.at) {
				t.Errorf("%s: got %+v", name, got)
			}
		}
	}
}

func TestAnotherResourcesRefusedLoginDoesNotCount(t *testing.T) {
	run := stoppedWith(`Post "https://api/a": connection refused`)
	run.Started = set("x.a", "x.b")
	run.Fence.Errors = append(run.Fence.Errors, failure.Diagnostic{Summary: "oauth2: cannot fetch token", Address: "x.b"})
	if got := judgeAgainst(crashIn(trial.Applying), run); got.Is != bisect.Good {
		t.Errorf("got %+v", got)
	}
}

func TestARefusedLoginInAReplay(t *testing.T) {
	const login = `Post "https://api/a": oauth2: cannot fetch token: connection refused`
	for _, phase := range []trial.Phase{trial.Planning, trial.Applying} {
		start := crashIn(phase)
		start.Replay = replayed(phase, "12", nil, nil).Replay
		for _, steps := range []string{"12", "12?"} {
			run := stoppedWith(login)
			run.Phase = phase
			run.Replay = replayed(phase, steps, nil, nil).Replay
			if got := judgeAgainst(start, run); got.Is != bisect.Untestable {
				t.Errorf("the %s after %s: got %+v", phase.Noun(), steps, got)
			}
		}
	}
}

func TestAReadIsShortOfTheWriteWhereNothingIsRecorded(t *testing.T) {
	start := crashIn(trial.Applying)
	start.Replay = &replay.Use{Blank: true}
	run := replayed(trial.Applying, "a", []string{"x.a"}, nil)
	run.Replay.Blank = true
	if got := judgeAgainst(start, run); got.Is != bisect.Untestable {
		t.Errorf("got %+v", got)
	}
}
