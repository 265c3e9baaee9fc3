package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/fence"
	"github.com/tfbisect/tfbisect/internal/launch"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// Fenced says how an apply met the fence.
type Fenced struct {
	// Refused is set if the fence refused anything, and RefusedChange if it did
	// so once a change had been handed to a provider.
	Refused, RefusedChange bool
	// Stopped is set if the apply was ended early: it kept trying, or its verdict was certain.
	Stopped bool
	// Errors are those that the fence, or stopping the apply, caused. They are
	// not part of the outcome's failure.
	Errors []failure.Diagnostic
}

// FenceLimits say when a fenced apply is stopped.
type FenceLimits struct {
	// Patience is how long it may go without progress once the fence has refused something.
	Patience time.Duration
	// Idle is the same for when no refusal shows, as none does on a Unix socket.
	// The outcome is then cut.
	Idle time.Duration
	// Until are the resources whose finished changes settle the verdict.
	Until []string
}

// startupFactor multiplies the patience until an apply's first change:
// large providers are slow to start, and try metadata services as they do.
const startupFactor = 4

// ApplyFenced applies the saved plan where it can change nothing outside the sandbox.
func (r *Run) ApplyFenced(ctx context.Context, limits FenceLimits) (*Outcome, error) {
	withVariables, err := r.savedPlanNeedsVariables(ctx)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(r.path("f"), 0o700); err != nil {
		return nil, err
	}
	f, err := fence.New(r.path("f"), r.Sandbox.Root, r.dir)
	if err != nil {
		return nil, err
	}
	shims := map[tfaddr.Provider]string{}
	for provider, executable := range r.Providers {
		if shims[provider], err = f.Shim(executable); err != nil {
			return nil, err
		}
	}
	if err := r.writeCLIConfig(shims, ""); err != nil {
		return nil, err
	}

	if f.Shared, err = r.shared(filepath.Join(shims[r.Share], filepath.Base(r.Providers[r.Share]))); err != nil {
		return nil, err
	}

	crashed := trueFor(afterCrash, func() bool { return len(f.Crashes()) > 0 })
	var seen *events
	finished := trueFor(afterCrash, func() bool { return len(limits.Until) > 0 && seen.allFinished(limits.Until) })
	enough := func(e *events) error {
		seen = e
		idle, patience, refused := time.Since(e.lastChange()), limits.Patience, f.Refusals().First
		if f.FirstChange().IsZero() {
			patience *= startupFactor
		}
		switch {
		case crashed() || finished() || !refused.IsZero() && min(idle, time.Since(refused)) > patience:
			return errEnough
		case idle > limits.Idle:
			return cut(fmt.Sprintf("made no progress behind the fence for %s", limits.Idle.Round(time.Second)))
		}
		return nil
	}
	o, err := r.execute(ctx, r.applyBehind(f, withVariables), watching{enough: enough})
	if err = cmp.Or(err, f.Err()); err != nil {
		return nil, err
	}
	if f.Shared != nil && f.Shared.Reconfigured() {
		return nil, ErrNotShareable
	}

	refusals, firstChange := f.Refusals(), f.FirstChange()
	o.Fence = &Fenced{
		Refused:       !refusals.First.IsZero(),
		RefusedChange: !firstChange.IsZero() && refusals.Last.After(firstChange),
		Stopped:       o.stopped,
	}
	// Through the relay Terraform may not see the trace, and a stopped one prints none.
	o.addCrash(f.Crashes())
	o.setAsideFenceErrors()
	return o, r.writeCLIConfig(r.providerDirs(), "")
}

func (o *Outcome) setAsideFenceErrors() {
	if o.Failure == nil || o.Failure.Kind != failure.Error {
		return
	}
	setAside := func(errs []failure.Diagnostic, fenced func(failure.Diagnostic) bool) []failure.Diagnostic {
		return slices.DeleteFunc(errs, func(d failure.Diagnostic) bool {
			if d.BlamesProvider() || !fenced(d) {
				return false
			}
			o.Fence.Errors = append(o.Fence.Errors, d)
			return true
		})
	}
	own := setAside(o.Failure.Errors, func(d failure.Diagnostic) bool {
		return o.Fence.Stopped && d.Interrupted() || !d.PluginLost() && fence.Caused(d.String())
	})
	// A provider may hide why a call failed. If nothing else accounts for a
	// refusal that came before the error, the error is the fence's.
	if len(o.Fence.Errors) == 0 {
		own = setAside(own, func(d failure.Diagnostic) bool {
			return !d.PluginLost() && (o.Fence.RefusedChange || o.Fence.Refused && !o.Started[d.Address])
		})
	}
	o.Failure = failure.FromErrors(own)
}

func (r *Run) applyBehind(f *fence.Fence, withVariables bool) command {
	options := []tfexec.ApplyOption{tfexec.DirOrPlan(r.path(planFile))}
	if withVariables {
		for _, file := range r.Sandbox.VarFiles {
			options = append(options, tfexec.VarFile(file))
		}
	}
	spec := launch.Spec{Fence: f, Stop: launch.Drain}
	return r.terraform(spec, func(ctx context.Context, tf *tfexec.Terraform) error {
		return tf.Apply(ctx, options...)
	})
}

// ApplyUnfenced really applies the saved plan. Only the timeout stops it, and gently.
// If the disk was full, the error comes with the outcome, which says what was started.
func (r *Run) ApplyUnfenced() (*Outcome, error) {
	withVariables, err := r.savedPlanNeedsVariables(context.Background())
	if err != nil {
		return nil, err
	}
	args := []string{"apply", "-no-color", "-input=false"}
	if withVariables {
		args = append(args, r.varFileArgs()...)
	}
	args = append(args, r.path(planFile))
	return r.execute(context.Background(), r.terraformGently(args...), watching{realChanges: true})
}

// DestroyUnfenced really destroys everything in the sandbox's state.
func (r *Run) DestroyUnfenced() error {
	// A refresh is one more place for this release to crash, and finds nothing new.
	args := []string{"destroy", "-no-color", "-input=false", "-auto-approve", "-refresh=false"}
	args = append(args, r.varFileArgs()...)
	o, err := r.execute(context.Background(), r.terraformGently(args...), watching{realChanges: true})
	switch {
	case err != nil || o.Complete:
		return err
	case o.Cut != "":
		return errors.New("it " + o.Cut)
	case o.Failure != nil:
		return errors.New(o.Failure.Message)
	}
	return errors.New("it ended without a summary")
}
