package symptom

import (
	"testing"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func set(addresses ...string) map[string]bool {
	all := map[string]bool{}
	for _, address := range addresses {
		all[address] = true
	}
	return all
}

// crashIn is a run in which the provider crashed while it worked on x.a.
func crashIn(phase trial.Phase) trial.Result {
	crash := &failure.Failure{
		Kind:      failure.Crash,
		Message:   "boom",
		Frames:    []string{"main.f"},
		Addresses: []string{"x.a"},
	}
	return trial.Result{
		Phase:   phase,
		Outcome: runner.Outcome{Failure: crash, Started: set("x.a"), Fence: &runner.Fenced{}},
	}
}

func judgeAgainst(start, other trial.Result) trial.Verdict {
	seen := Observe(start)
	return MatchersFor(seen, seen.Failures[0])[0].Judge(Observe(other).Masked(func(text string) string { return text }))
}

func TestAStoppedReleaseSaysWhere(t *testing.T) {
	errorOn := func(address, text string) failure.Diagnostic {
		return failure.Diagnostic{Summary: text, Address: address}
	}
	const notBegun = "stopped behind the fence before the change to x.a began"
	for want, run := range map[string]runner.Outcome{
		"no failure before PUT api/a/b, which the fence refused": {Started: set("x.a", "x.b"), Fence: &runner.Fenced{
			Requests: []string{"PUT api/a", "PUT api/a/b"},
			Errors:   []failure.Diagnostic{errorOn("x.b", "refused PUT api/a: no"), errorOn("x.a", "refused PUT\napi/a/b: no")},
		}},
		"no failure before POST api/a, which the fence refused": {Started: set("x.a"), Fence: &runner.Fenced{
			Errors: []failure.Diagnostic{errorOn("x.a", `Post "https://u:p@api/a?key=k": connection refused`)},
		}},
		"no failure before an API call that the fence refused": {Started: set("x.a"), Fence: &runner.Fenced{
			Requests: []string{"PUT api/a", "PUT api/b"}, Errors: []failure.Diagnostic{errorOn("x.a", "status 418")},
		}},
		notBegun + ", at PUT api/b": {Started: set("x.b"), Fence: &runner.Fenced{
			Requests: []string{"PUT api/b"}, Errors: []failure.Diagnostic{errorOn("x.b", "status 418")},
		}},
		notBegun + ": a provider's endpoint is on this machine's loopback (127.0.0.1:4566), " +
			"which cannot be reached from behind the fence": {Fence: &runner.Fenced{
			Errors: []failure.Diagnostic{errorOn("", "dial tcp 127.0.0.1:4566: connection refused")},
		}},
		notBegun + ": proxyconnect tcp: dial tcp 127.0.0.1:1: refused": {Fence: &runner.Fenced{
			Errors: []failure.Diagnostic{errorOn("", "proxyconnect tcp: dial tcp 127.0.0.1:1: refused")},
		}},
	} {
		if got := judgeAgainst(crashIn(trial.Applying), trial.Result{Phase: trial.Applying, Outcome: run}); got.Reason != want ||
			got.Cause != trial.AtFence {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}
