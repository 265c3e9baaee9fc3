package runner

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/tfbisect/tfbisect/internal/sandbox/fence"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// Fenced says how an apply, or a sealed plan, met the fence.
type Fenced struct {
	// Refused is set if the fence refused anything, and RefusedChange if it did
	// so once a change had been handed to a provider.
	Refused, RefusedChange bool
	// Stopped is set if the apply was ended early: it kept trying, or its verdict was certain.
	Stopped bool
	// Errors are those that the fence, or stopping the apply, caused. They are
	// not part of the outcome's failure.
	Errors []failure.Diagnostic
	// Requests names the first of those that the gate turned away, each by its method, server, path and operation.
	Requests []string
	// Discarded is set if it wrote outside the sandbox, which no later command sees.
	Discarded bool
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

	// plansFirst is set for an apply that makes its own plan.
	plansFirst bool
}

// ApplyFenced applies the saved plan where it can change nothing outside the sandbox.
func (r *Run) ApplyFenced(ctx context.Context, limits FenceLimits) (*Outcome, error) {
	args, err := r.applyArgs(ctx)
	if err != nil {
		return nil, err
	}
	return r.executeFenced(ctx, r.withArgs(args...), limits)
}

// applyArgs are those of an apply of the saved plan.
func (r *Run) applyArgs(ctx context.Context) ([]string, error) {
	withVariables, err := r.savedPlanNeedsVariables(ctx)
	args := []string{"apply", "-no-color", "-input=false"}
	if r.Parallelism > 0 {
		args = append(args, "-parallelism="+strconv.Itoa(r.Parallelism))
	}
	if withVariables {
		args = append(args, r.varFileArgs()...)
	}
	return append(args, r.path(planFile)), err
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

// ApplyUnfenced really applies the saved plan. Only the timeout stops it, and gently.
// If the disk was full, the error comes with the outcome, which says what was started.
func (r *Run) ApplyUnfenced() (*Outcome, error) {
	args, err := r.applyArgs(context.Background())
	if err != nil {
		return nil, err
	}
	return r.executeGently(args...)
}

// DestroyUnfenced really destroys everything in the sandbox's state.
func (r *Run) DestroyUnfenced() error {
	// A refresh is one more place for this release to crash, and finds nothing new.
	args := []string{"destroy", "-no-color", "-input=false", "-auto-approve", "-refresh=false"}
	args = append(args, r.varFileArgs()...)
	o, err := r.executeGently(args...)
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
