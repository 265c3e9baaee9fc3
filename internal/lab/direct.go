package lab

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// errTwoSteps asks for a trial to be run again, as a plan and an apply.
var errTwoSteps = errors.New("one command did not do")

// directApplies knows whether this configuration's plan can be made behind the fence, which lets a
// tuned apply be one command. Until a plan has succeeded there, one trial at a time finds out.
type directApplies struct{ works, ruledOut, beingTried atomic.Bool }

// mayBeDirect reports whether nothing that a trial needs is lost without a saved plan.
func mayBeDirect(t trial.Trial) bool {
	return t.Command.Kind == trial.FencedApply && t.Shared && !t.Command.Replan && !t.Command.RefreshOnly &&
		(!t.ReadChanges || t.Reading == trial.IfHarmful)
}

// claim reports whether a trial is to be run as one command. If so, call done after it.
func (d *directApplies) claim(t trial.Trial) (direct bool, done func()) {
	switch {
	case !mayBeDirect(t) || d.ruledOut.Load():
		return false, nil
	case d.works.Load():
		return true, func() {}
	}
	return d.beingTried.CompareAndSwap(false, true), func() { d.beingTried.Store(false) }
}

func runDirectApply(ctx context.Context, l *Lab, s stage) (trial.Result, error) {
	outcome, applied, err := s.job.PlanAndApplyFenced(ctx, s.Fence)
	// A provider whose configuration is only known after a change needs a process for each step.
	if errors.Is(err, runner.ErrNeedsOwnPlan) || errors.Is(err, runner.ErrNotShareable) {
		l.direct.ruledOut.Store(!l.direct.works.Load())
		return trial.Result{}, errTwoSteps
	}
	if err != nil {
		return trial.Result{}, err
	}
	res := resultOf(trial.Planning, outcome)
	if applied {
		res.Phase = trial.Applying
	}
	if applied || res.Complete {
		l.direct.works.Store(true)
	}
	if !directStands(res, l.direct.works.Load()) || s.ReadChanges && res.Destroys {
		return res, errTwoSteps
	}
	return res, nil
}

// directStands reports whether the result of one command is what two would have given. A plan may fail behind
// the fence with no refusal to show, as at a Unix socket, so its failure counts only if the fence cannot be the cause.
func directStands(res trial.Result, plansWork bool) bool {
	switch {
	case res.Phase == trial.Applying || res.Complete:
		return true
	case res.Cut != "" || res.Failure == nil:
		return false
	}
	blocker, blocked := res.Failure.Blocked()
	return blocked && !blocker.CannotLoad() || plansWork && res.Failure.Kind == failure.Error
}
