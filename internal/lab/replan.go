package lab

import (
	"context"
	"errors"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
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
		applied.Phase = trial.Replanning
		applied.Plan = &trial.Plan{}
		return applied, nil
	case applied.Fence != nil && applied.Fence.RefusedChange && s.session == nil:
		applied.Skipped = new(trial.Untestable(trial.AtFence,
			"the apply went on after the fence refused a call, so its state is not what a real apply leaves"))
		return applied, nil
	}

	res, err := planAgain(ctx, s, applied)
	res.Applied = first
	if err == nil && applied.Fence != nil {
		if why := fenceMayExplain(res, applied.Fence.Discarded, s.session != nil); why != "" {
			res.Plan = nil
			res.Skipped = new(trial.Untestable(trial.Discarded, why))
		}
	}
	return res, err
}

// fenceMayExplain says why what a plan shows after a fenced apply may be the fence's doing, or returns "".
// discarded is set if the apply wrote outside the sandbox. Whatever reads that back, be it a refresh, a data source or
// a function, then finds the files as they were before. In a replay, the recording answers for the objects.
func fenceMayExplain(second trial.Result, discarded, replayed bool) string {
	const wrote = "the apply wrote outside the sandbox, which the fence discards, so "
	var gone []string
	changed := false
	if second.Plan != nil {
		for _, c := range second.Plan.Changes {
			changed = changed || !c.Asked
			if c.Action == runner.Create {
				gone = append(gone, c.Address)
			}
		}
	}
	switch {
	case len(gone) > 0 && discarded:
		return wrote + "the plan after it does not find " + words.List(gone)
	case replayed:
		return ""
	case len(gone) > 0:
		return "the plan after the apply does not find " + words.List(gone) + ", which the fence may have discarded"
	case discarded && changed:
		return wrote + "the changes in the plan after it prove nothing"
	case discarded && second.Failure != nil && second.Failure.Kind == failure.Error:
		return wrote + "the plan after it may fail for that: " + second.Failure.Message
	}
	return ""
}

// planAgain plans on the state that an apply left.
func planAgain(ctx context.Context, s stage, applied trial.Result) (trial.Result, error) {
	s.job.Replace = nil // or it would be asked for again
	plan := s.job.PlanFenced
	if s.Command.Writes() {
		plan = func(ctx context.Context) (*runner.Outcome, error) { return s.run.Plan(ctx, true) }
	}
	outcome, err := plan(ctx)
	if err != nil {
		return applied, err
	}
	res := followedBy(applied, trial.Replanning, outcome)
	if !res.Complete {
		return res, nil
	}
	res.Plan = new(trial.Plan)
	if !res.Changed {
		return res, nil
	}
	// All that the configuration asks for has been done, so even a create is unasked.
	res.Plan.Changes, err = s.run.Changes(ctx)
	if errors.Is(err, runner.ErrPlanUnreadable) {
		res.Plan.Unreadable = err.Error()
		err = nil
	}
	return res, err
}
