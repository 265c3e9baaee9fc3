package lab

import (
	"cmp"
	"context"
	"errors"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// commands says how each kind of command is run.
var commands = map[trial.Kind]func(context.Context, *Lab, stage) (trial.Result, error){
	trial.PlanOnly:    runPlan,
	trial.FencedApply: runFencedApply,
	trial.RealApply:   runRealApply,
	trial.Script:      runScript,
	trial.Validate:    runValidate,
	trial.Import:      runImport,
	trial.FencedTest:  runFencedTest,
	trial.RealTest:    runRealTest,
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
	res.Output, res.Plan = earlier.Output+"\n"+outcome.Output, earlier.Plan
	res.Longest = max(res.Longest, earlier.Longest)
	return res
}

func runValidate(ctx context.Context, _ *Lab, s stage) (trial.Result, error) {
	outcome, err := s.run.Validate(ctx, s.Command.Args()...)
	return resultOf(trial.Validating, outcome), err
}

func runImport(ctx context.Context, _ *Lab, s stage) (trial.Result, error) {
	outcome, err := s.run.Import(ctx, s.Command.Args()...)
	res := resultOf(trial.Importing, outcome)
	// Terraform names no resource in what a provider says of an import.
	if f := res.Failure; f != nil {
		for i, d := range f.Errors {
			if d.File == "" && !d.CannotLoad() {
				f.Errors[i].Address = cmp.Or(d.Address, s.Command.Address)
			}
		}
		if f.Kind == failure.Crash {
			f.Blame(f.Errors)
		}
	}
	return res, err
}

// errNoTest keeps a command that tested nothing from passing for one that works.
var errNoTest = errors.New("the test command ran no test: it reads *.tftest.hcl in the directory and in tests/, " +
	"so check the directory, -test-directory and -filter")

func runFencedTest(ctx context.Context, _ *Lab, s stage) (trial.Result, error) {
	outcome, err := s.run.TestFenced(ctx, s.Fence, s.Command.Args()...)
	if err == nil && outcome.Complete && len(outcome.Tests) == 0 {
		err = errNoTest
	}
	return resultOf(trial.Testing, outcome), err
}
