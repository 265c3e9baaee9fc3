package lab

import (
	"testing"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func TestAPlanThatFailsBehindTheFenceCountsOnlyIfThatCannotBeTheCause(t *testing.T) {
	failing := func(summary string) runner.Outcome {
		return runner.Outcome{Failure: failure.FromErrors([]failure.Diagnostic{{Summary: summary}})}
	}
	for name, c := range map[string]struct {
		res                  trial.Result
		atFirst, ifPlansWork bool
	}{
		"an apply that fails": {trial.Result{Phase: trial.Applying, Outcome: failing("no")}, true, true},
		"nothing to do":       {trial.Result{Outcome: runner.Outcome{Complete: true}}, true, true},
		"a rejected argument": {trial.Result{Outcome: failing("Unsupported argument")}, true, true},
		"another error":       {trial.Result{Outcome: failing("no")}, false, true},
		"a crash":             {trial.Result{Outcome: runner.Outcome{Failure: &failure.Failure{Kind: failure.Crash}}}, false, false},
		"a timeout":           {trial.Result{Outcome: runner.Outcome{Cut: "timed out"}}, false, false},
	} {
		if first, later := directStands(c.res, false), directStands(c.res, true); first != c.atFirst || later != c.ifPlansWork {
			t.Errorf("%s: got %t and %t", name, first, later)
		}
	}
}

func TestOneTrialAtATimeFindsOutWhetherOneCommandWillDo(t *testing.T) {
	tuned := trial.Trial{Shared: true, Command: trial.Command{Kind: trial.FencedApply}}
	stock, judged := tuned, tuned
	stock.Shared, judged.ReadChanges = false, true
	var d directApplies
	claims := func(t trial.Trial) bool {
		direct, _ := d.claim(t)
		return direct
	}
	if claims(stock) || claims(judged) || !claims(tuned) || claims(tuned) {
		t.Error("while it is not known")
	}
	if d.works.Store(true); !claims(tuned) {
		t.Error("once it has worked")
	}
}
