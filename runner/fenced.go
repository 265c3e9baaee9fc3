package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/sandbox/fence"
	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/sandbox/ownroots"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// A fencing is the fence of one command.
type fencing struct {
	*fence.Fence
	run   *Run
	shims map[tfaddr.Provider]string
	// untidy is set if the run's directories may still hold what a sealed command left there.
	untidy error
}

// raiseFence prepares a fence, and points Terraform at its shims until lower is called.
func (r *Run) raiseFence() (_ *fencing, err error) {
	// It lies beside the run's directory, where no earlier command can have left anything.
	control, err := os.MkdirTemp(r.Tmp, "")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(control)
		}
	}()
	f := &fencing{run: r, shims: map[tfaddr.Provider]string{}}
	if f.Fence, err = fence.New(control, r.Sandbox.Root, r.dir); err != nil {
		return nil, err
	}
	if r.Seal != nil {
		f.Sealed = true
		f.Visible = append(slices.Collect(maps.Values(r.Providers)),
			r.Terraform, r.Seal.Home, r.Sandbox.Root, r.plainDir)
	}
	policies := r.policies()
	for provider, executable := range r.Providers {
		if f.shims[provider], err = f.Shim(executable, policies[provider]); err != nil {
			return nil, err
		}
	}
	return f, r.writeCLIConfig(f.shims, "")
}

func (f *fencing) lower() error {
	_ = os.RemoveAll(f.Control) // else it goes with the job's temporary directory
	if f.untidy != nil {
		return f.untidy
	}
	return f.run.writeCLIConfig(f.run.providerDirs, "")
}

// policies says which of each provider's requests pass once it has been handed a change.
func (r *Run) policies() map[tfaddr.Provider]traffic.Policy {
	policies := map[tfaddr.Provider]traffic.Policy{}
	for provider := range r.Providers {
		if policy := traffic.PolicyFor(provider, slices.Contains(r.AllowReads, provider)); policy != traffic.Nothing {
			policies[provider] = policy
		}
	}
	if r.Seal != nil || len(policies) == 0 {
		return nil
	}
	undecrypted := ownroots.Providers(r.Sandbox.Root, launch.TerraformEnv(r.Env))
	maps.DeleteFunc(policies, func(p tfaddr.Provider, _ traffic.Policy) bool {
		return slices.Contains(undecrypted, p.Type)
	})
	return policies
}

// command runs an invocation behind the fence.
func (f *fencing) command(invoke invocation) command {
	run := f.run.terraform(launch.Spec{Fence: f.Fence, Stop: launch.Drain}, invoke)
	if !f.Sealed {
		return run
	}
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		stop, err := f.Answer(f.run.Seal.API.Serve)
		if err != nil {
			return err
		}
		defer stop()
		err = run(ctx, stdout, stderr)
		f.untidy = f.Sweep()
		if f.untidy != nil {
			return f.untidy
		}
		return err
	}
}

// activity joins what the fence saw with what its stand-in for the APIs did.
func (f *fencing) activity() traffic.Activity {
	refusals := f.Refusals()
	a := traffic.Activity{Progress: f.LastRead(), Refused: refusals.Last, Stuck: refusals.First}
	if f.Sealed {
		api := f.run.Seal.API.Activity()
		a.Progress = api.Progress
		a.Refused = latest(a.Refused, api.Refused)
		a.Stuck = cmp.Or(a.Stuck, api.Stuck)
	}
	return a
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// startupFactor multiplies the patience until an apply's first change:
// large providers are slow to start, and try metadata services as they do.
const startupFactor = 4

// enough returns the test for whether a fenced command has shown all that it will.
func (f *fencing) enough(limits FenceLimits) func(*events) error {
	crashed := trueFor(afterCrash, func() bool { return len(f.Crashes()) > 0 })
	var seen *events
	finished := trueFor(afterCrash, func() bool { return len(limits.Until) > 0 && seen.allFinished(limits.Until) })
	return func(e *events) error {
		seen = e
		activity := f.activity()
		patience := limits.Patience
		idle := time.Since(latest(e.lastChange(), activity.Progress))
		if f.FirstChange().IsZero() {
			patience *= startupFactor
		}
		switch {
		case crashed() || finished() || f.Shared != nil && f.Shared.Reconfigured():
			return errEnough
		case limits.plansFirst && f.RefusedInPlan():
			return errEnough
		case !activity.Stuck.IsZero() && min(idle, time.Since(activity.Stuck)) > patience:
			return errEnough
		case idle > limits.Idle && (!limits.plansFirst || e.hasPlanned()):
			return cut(fmt.Sprintf("made no progress behind the fence for %s", limits.Idle.Round(time.Second)))
		}
		return nil
	}
}

// executeFenced runs a command behind a fence of its own.
func (r *Run) executeFenced(ctx context.Context, invoke invocation, limits FenceLimits) (_ *Outcome, err error) {
	f, err := r.raiseFence()
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, f.lower()) }()
	if f.Shared, err = r.shared(filepath.Join(f.shims[r.Share], filepath.Base(r.Providers[r.Share]))); err != nil {
		return nil, err
	}
	began := time.Now()
	o, err := r.execute(ctx, f.command(invoke), watching{enough: f.enough(limits), plansFirst: limits.plansFirst})
	if err = cmp.Or(err, f.Err()); err != nil {
		return nil, err
	}
	if f.Shared != nil && f.Shared.Reconfigured() {
		return nil, ErrNotShareable
	}
	if limits.plansFirst && f.RefusedInPlan() {
		return nil, ErrNeedsOwnPlan
	}

	refused := f.activity().Refused
	firstChange := f.FirstChange()
	o.Fence = &Fenced{
		Refused:       refused.After(began),
		RefusedChange: !firstChange.IsZero() && refused.After(firstChange),
		Stopped:       o.stopped,
		Requests:      f.RefusedRequests(),
		Discarded:     f.Discarded(),
	}
	// Through the relay Terraform may not see the trace, and a stopped one prints none.
	o.addCrash(f.Crashes())
	o.setAsideFenceErrors()
	return o, nil
}

// askSealed is ask for a sealed job.
func (r *Run) askSealed(ctx context.Context, invoke invocation, answer io.Writer) error {
	f, err := r.raiseFence()
	if err != nil {
		return err
	}
	err = f.command(invoke)(ctx, answer, io.Discard)
	return errors.Join(cmp.Or(f.Err(), err), f.lower())
}
