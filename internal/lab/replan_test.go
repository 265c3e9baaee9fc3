package lab

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func TestFenceMayExplain(t *testing.T) {
	plans := func(action runner.Action) trial.Result {
		return trial.Result{Plan: &trial.Plan{Changes: []runner.Change{{Address: "a.b", Action: action}}}}
	}
	fails := func(kind failure.Kind) trial.Result {
		return trial.Result{Outcome: runner.Outcome{Failure: &failure.Failure{Kind: kind, Message: "no file"}}}
	}
	for name, c := range map[string]struct {
		second              trial.Result
		discarded, replayed bool
		want                string
	}{
		"an update":                    {plans(runner.Update), false, false, ""},
		"an update after a write":      {plans(runner.Update), true, false, "prove nothing"},
		"a create":                     {plans(runner.Create), false, false, "the fence may have discarded"},
		"a create after a write":       {plans(runner.Create), true, false, "does not find a.b"},
		"no change after a write":      {trial.Result{Plan: &trial.Plan{}}, true, false, ""},
		"an error":                     {fails(failure.Error), false, false, ""},
		"an error after a write":       {fails(failure.Error), true, false, "may fail for that: no file"},
		"a crash after a write":        {fails(failure.Crash), true, false, ""},
		"a replayed create":            {plans(runner.Create), false, true, ""},
		"a replayed create of a file":  {plans(runner.Create), true, true, "does not find a.b"},
		"a replay that caches a login": {plans(runner.Update), true, true, ""},
	} {
		if got := fenceMayExplain(c.second, c.discarded, c.replayed); !strings.HasSuffix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
