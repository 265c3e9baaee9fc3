package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
)

// ErrNeedsOwnPlan means that the fence refused something while a plan was being made behind it, so
// that the plan may not be the one that the user gets. Run the job again with Plan and ApplyFenced.
var ErrNeedsOwnPlan = errors.New("the plan needs what the fence keeps from it")

// PlanAndApplyFenced does in one command behind the fence what Plan and ApplyFenced do in two. The
// providers keep their tunnels until their first change, so a plan can read through those.
// applied reports whether the plan succeeded and had something to do, so that the outcome is the apply's.
func (r *Run) PlanAndApplyFenced(ctx context.Context, limits FenceLimits) (o *Outcome, applied bool, err error) {
	options := tfcmd.Options{
		Destroy: r.Destroy, RefreshOnly: r.RefreshOnly, NoRefresh: r.NoRefresh,
		Targets: r.Targets, Replace: r.Replace, Parallelism: r.Parallelism,
	}
	args := []string{"apply", "-no-color", "-input=false", "-auto-approve"}
	args = slices.Concat(args, r.varFileArgs(), options.Args())
	limits.plansFirst = true
	if o, err = r.executeFenced(ctx, r.withArgs(args...), limits); err != nil {
		return nil, false, err
	}
	applied = o.Changed
	if !applied {
		if len(o.Fence.Errors) > 0 || o.Fence.Stopped || o.mayBeAboutIdentity() {
			return nil, false, ErrNeedsOwnPlan
		}
		o.Fence = nil
	}
	return o, applied, nil
}
