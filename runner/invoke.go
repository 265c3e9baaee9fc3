package runner

import (
	"context"
	"io"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
)

// A command runs a program with the given outputs.
type command func(ctx context.Context, stdout, stderr io.Writer) error

// An invocation is one use of Terraform, which has yet to be told how it is launched.
type invocation func(launch.Spec) command

// A call is one use of terraform-exec.
type call func(context.Context, *tfexec.Terraform) error

// withLibrary invokes Terraform through terraform-exec.
func withLibrary(dir string, c call) invocation {
	return func(spec launch.Spec) command {
		return func(ctx context.Context, stdout, stderr io.Writer) error {
			tf, err := launch.Terraform(dir, spec)
			if err != nil {
				return err
			}
			tf.SetStdout(stdout)
			tf.SetStderr(stderr)
			return c(ctx, tf)
		}
	}
}

// withArgs invokes Terraform directly. terraform-exec lacks some options, insists on
// JSON for some commands, and leaves a command within reach of the terminal's signals.
func (r *Run) withArgs(args ...string) invocation {
	return func(spec launch.Spec) command {
		return func(ctx context.Context, stdout, stderr io.Writer) error {
			return launch.Run(ctx, r.Sandbox.Dir, spec, args, stdout, stderr)
		}
	}
}

// terraform makes a command of an invocation of the job's CLI, in the job's environment.
func (r *Run) terraform(spec launch.Spec, invoke invocation) command {
	if r.Seal != nil && spec.Fence == nil {
		return func(context.Context, io.Writer, io.Writer) error { return errSealed }
	}
	spec.Path = r.Terraform
	spec.Env = r.env()
	return invoke(r.withStacks(spec))
}

// read runs a command that changes nothing. It needs the fence only if the job is sealed.
func (r *Run) read(ctx context.Context, invoke invocation) (*Outcome, error) {
	if r.Seal != nil {
		return r.readFenced(ctx, invoke)
	}
	return r.executeUnfenced(ctx, invoke)
}

// readPatience is how long a command that only reads may go on retrying what the fence refuses.
const readPatience = 5 * time.Second

func (r *Run) readFenced(ctx context.Context, invoke invocation) (*Outcome, error) {
	return r.executeFenced(ctx, invoke, FenceLimits{Patience: readPatience, Idle: r.Timeout})
}

func (r *Run) executeUnfenced(ctx context.Context, invoke invocation) (*Outcome, error) {
	shared, err := r.shared(r.Providers[r.Share])
	if err != nil {
		return nil, err
	}
	var enough func(*events) error
	if shared != nil {
		if r.Tap {
			shared.Spool = r.tapped.Address
		}
		crashed := trueFor(afterCrash, func() bool { return len(shared.Crashes()) > 0 })
		enough = func(*events) error {
			if shared.Reconfigured() || crashed() {
				return errEnough
			}
			return nil
		}
	}
	o, err := r.execute(ctx, r.terraform(launch.Spec{Shared: shared}, invoke), watching{enough: enough})
	switch {
	case err != nil:
		return nil, err
	case shared != nil && shared.Reconfigured():
		return nil, ErrNotShareable
	case shared != nil && !o.Complete:
		o.addCrash(shared.Crashes())
	}
	return o, nil
}

// executeGently runs a command that changes real things. Only the timeout stops it.
func (r *Run) executeGently(args ...string) (*Outcome, error) {
	run := r.terraform(launch.Spec{Stop: launch.Gentle}, r.withArgs(args...))
	return r.execute(context.Background(), run, watching{realChanges: true, plansFirst: args[0] == "destroy"})
}

// queryTime is the least that a query gets, as the job's timeout may be made to fit another command.
const queryTime = time.Minute

// query makes a call whose answer terraform-exec parses.
func (r *Run) query(ctx context.Context, c call) error {
	return r.ask(ctx, withLibrary(r.Sandbox.Dir, c), io.Discard)
}

// ask runs a command for its answer alone.
func (r *Run) ask(ctx context.Context, invoke invocation, answer io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, max(r.Timeout, queryTime))
	defer cancel()
	if r.Seal != nil {
		return r.askSealed(ctx, invoke, answer)
	}
	return r.terraform(launch.Spec{}, invoke)(ctx, answer, io.Discard)
}
