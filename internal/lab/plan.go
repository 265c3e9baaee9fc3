package lab

import (
	"context"
	"errors"
	"os"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
)

func runPlan(ctx context.Context, l *Lab, s stage) (trial.Result, error) {
	return l.plan(ctx, s, false)
}

func runFencedApply(ctx context.Context, l *Lab, s stage) (trial.Result, error) {
	res, err := l.plan(ctx, s, true)
	if err != nil {
		return res, err
	}
	if res.Complete && res.Changed {
		apply, err := s.run.ApplyFenced(ctx, s.Fence)
		if err != nil {
			return res, err
		}
		res = followedBy(res, trial.Applying, apply)
	}
	return replan(ctx, s, res)
}

// plan makes a plan, saves it if asked to, and reads its changes if the trial wants them.
func (l *Lab) plan(ctx context.Context, s stage, save bool) (trial.Result, error) {
	// Without a state, whatever a plan does is what the configuration asks for.
	_, noState := os.Stat(s.run.Sandbox.State)
	read := s.ReadChanges && noState == nil
	outcome, err := s.run.Plan(ctx, save || read)
	if err != nil {
		return trial.Result{}, err
	}
	res := resultOf(trial.Planning, outcome)
	if !res.Complete || !s.ReadChanges {
		return res, nil
	}
	res.Plan = &trial.Plan{}
	if !read || !res.Changed {
		return res, nil
	}
	changes, err := s.run.Changes(ctx)
	if errors.Is(err, runner.ErrPlanUnreadable) {
		res.Plan.Unreadable = err.Error()
		return res, nil
	}
	if err != nil {
		return res, err
	}
	bound, err := l.pathBound.learn(ctx, l, s, changes)
	res.Plan.Changes = markAsked(changes, s.Config.Resources(), bound)
	return res, err
}

// markAsked marks the changes that no release is behind: new resources, imports, and those
// to values that only the sandbox's path brings about, which bound lists by address.
func markAsked(changes []runner.Change, inState []string, bound map[string][]string) []runner.Change {
	exists := map[string]bool{}
	for _, address := range inState {
		exists[address] = true
	}
	for i, c := range changes {
		for _, name := range bound[c.Address] {
			delete(c.Values, name)
		}
		onlyMoved := len(bound[c.Address]) > 0 && len(c.Values) == 0
		isNew := c.Action == runner.Import || c.Action == runner.Create && !exists[c.Address]
		changes[i].Asked = c.Asked || onlyMoved || isNew
	}
	return changes
}
