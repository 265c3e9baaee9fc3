package lab

import (
	"context"
	"errors"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
)

// replan makes the plan that follows an apply, if the command wants one and the apply got to its end.
// applied is the result so far, which is the first plan's if that had nothing to do.
func replan(ctx context.Context, s stage, applied trial.Result) (trial.Result, error) {
	if !s.Command.Replan {
		return applied, nil
	}
	first := applied.Plan
	applied.Plan = nil // its changes are no answer to the question
	switch {
	case !applied.Complete:
		return applied, nil
	case applied.Phase == trial.Planning:
		applied.Phase, applied.Plan = trial.Replanning, &trial.Plan{}
		return applied, nil
	case applied.Fence != nil && applied.Fence.RefusedChange && s.session == nil:
		applied.Skipped = new(trial.Untestable(trial.AtFence,
			"the apply went on after the fence refused a call, so its state is not what a real apply leaves"))
		return applied, nil
	}

	s.run.Replace = nil // or it would be asked for again
	plan := s.run.PlanFenced
	if s.Command.Writes() {
		plan = func(ctx context.Context) (*runner.Outcome, error) { return s.run.Plan(ctx, true) }
	}
	outcome, err := plan(ctx)
	if err != nil {
		return applied, err
	}
	res := followedBy(applied, trial.Replanning, outcome)
	if res.Applied = first; !res.Complete {
		return res, nil
	}
	if res.Plan = new(trial.Plan); !res.Changed {
		return res, nil
	}
	// All that the configuration asks for has been done, so even a create is unasked.
	if res.Plan.Changes, err = s.run.Changes(ctx); errors.Is(err, runner.ErrPlanUnreadable) {
		res.Plan.Unreadable, err = err.Error(), nil
	}
	return res, err
}
