package lab

import (
	"context"
	"errors"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
)

func runPlan(ctx context.Context, l *Lab, s stage) (trial.Result, error) {
	return l.plan(ctx, s, false)
}

func runFencedApply(ctx context.Context, l *Lab, s stage) (trial.Result, error) {
	if s.direct {
		return runDirectApply(ctx, l, s)
	}
	readLater := s.ReadChanges && s.Reading == trial.UnlessFailed && s.hasState
	first := s
	first.ReadChanges = s.ReadChanges && !readLater
	res, err := l.plan(ctx, first, true)
	if err != nil {
		return res, err
	}
	if res.Complete && res.Changed {
		apply, err := s.job.ApplyFenced(ctx, s.Fence)
		if err != nil {
			return res, err
		}
		res = followedBy(res, trial.Applying, apply)
		if readLater && res.Failure == nil {
			if res.Plan, err = l.readPlan(ctx, s); err != nil {
				return res, err
			}
		}
	}
	return replan(ctx, s, res)
}

// plan makes a plan, saves it if asked to, and reads its changes if the trial wants them.
func (l *Lab) plan(ctx context.Context, s stage, save bool) (trial.Result, error) {
	// Without a state, whatever a plan does is what the configuration asks for.
	read := s.ReadChanges && (s.hasState || s.Reading == trial.WithValues)
	outcome, err := s.run.Plan(ctx, save || read)
	res := resultOf(trial.Planning, outcome)
	switch {
	case err != nil || !res.Complete || !s.ReadChanges:
	case !read || !res.Changed || s.Reading == trial.IfHarmful && !res.Destroys:
		res.Plan = &trial.Plan{}
	default:
		res.Plan, err = l.readPlan(ctx, s)
	}
	return res, err
}

// readPlan reads the changes of the saved plan.
func (l *Lab) readPlan(ctx context.Context, s stage) (*trial.Plan, error) {
	changes, err := s.run.Changes(ctx)
	if errors.Is(err, runner.ErrPlanUnreadable) {
		return &trial.Plan{Unreadable: err.Error()}, nil
	}
	if err != nil {
		return nil, err
	}
	bound, err := l.pathBound.learn(ctx, l, s, changes)
	plan := &trial.Plan{Changes: markAsked(changes, s.Config.Resources(), bound)}
	if s.Reading == trial.WithValues {
		plan.Digests = digestsOf(changes, s.job.Sandbox, l.Snapshot.Digest)
	}
	return plan, err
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
			delete(c.Planned, name)
		}
		onlyMoved := len(bound[c.Address]) > 0 && len(c.Values) == 0
		isNew := c.Action == runner.Import || c.Action == runner.Create && !exists[c.Address]
		changes[i].Asked = c.Asked || onlyMoved || isNew
	}
	return changes
}
