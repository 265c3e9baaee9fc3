package lab

import (
	"cmp"
	"context"
	"errors"

	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// commands says how each kind of command is run.
var commands = map[trial.Kind]func(context.Context, *Lab, stage) (trial.Result, error){
	trial.PlanOnly:      runPlan,
	trial.FencedApply:   runFencedApply,
	trial.RealApply:     runRealApply,
	trial.Script:        runScript,
	trial.ReadOnly:      runCommand,
	trial.FencedCommand: runCommand,
	trial.RealTest:      runRealTest,
}

// resultOf makes a result of a command that has one phase. The outcome may be nil.
func resultOf(phase trial.Phase, outcome *runner.Outcome) trial.Result {
	if outcome == nil {
		return trial.Result{}
	}
	return trial.Result{Outcome: *outcome, Phase: phase, Longest: outcome.Took}
}

// followedBy makes a later phase's outcome the result, with the output of all.
func followedBy(earlier trial.Result, phase trial.Phase, outcome *runner.Outcome) trial.Result {
	res := resultOf(phase, outcome)
	res.Output = earlier.Output + "\n" + outcome.Output
	res.Plan = earlier.Plan
	res.Longest = max(res.Longest, earlier.Longest)
	return res
}

// runCommand runs a Terraform command that makes no plan.
func runCommand(ctx context.Context, _ *Lab, s stage) (trial.Result, error) {
	name := s.Command.Name()
	outcome, err := s.job.Command(ctx, s.Fence, name, s.Command.Args()...)
	res := resultOf(trial.PhaseOf(name), outcome)
	if name == tfcmd.Import && res.Failure != nil {
		blameImported(res.Failure, s.Command.Address)
	}
	if name == tfcmd.Test && err == nil && res.Complete && len(res.Tests) == 0 {
		err = errNoTest
	}
	return res, err
}

// blameImported names the resource, as Terraform does not in what a provider says of an import.
func blameImported(f *failure.Failure, address string) {
	for i, d := range f.Errors {
		if d.File == "" && !d.CannotLoad() {
			f.Errors[i].Address = cmp.Or(d.Address, address)
		}
	}
	if f.Kind == failure.Crash {
		f.Blame(f.Errors)
	}
}

// errNoTest keeps a command that tested nothing from passing for one that works.
var errNoTest = errors.New("the test command ran no test: it reads *.tftest.hcl in the directory and in tests/, " +
	"so check the directory, -test-directory and -filter")
