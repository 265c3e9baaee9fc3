package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
)

// Command runs one of the Terraform commands that tfbisect knows and that make no plan, such as validate.
// One that would change anything outside the sandbox runs behind the fence, within limits. args are further options.
func (r *Run) Command(ctx context.Context, limits FenceLimits, name string, args ...string) (*Outcome, error) {
	d := tfcmd.DefinitionOf(name)
	if d.Name == "" || d.Plans {
		return nil, fmt.Errorf("%q is not a command that runs in one step", name)
	}
	invoke := r.withArgs(r.argsOf(d, args)...)
	run := func() (o *Outcome, err error) {
		if d.Writes {
			o, err = r.executeFenced(ctx, invoke, limits)
		} else {
			o, err = r.read(ctx, invoke)
		}
		if err == nil && d.Done == nil {
			o.Complete = o.ExitCode == 0 && o.Failure == nil && o.Cut == "" && !o.stopped
		}
		return o, err
	}
	if d.Stateless {
		return run()
	}
	return r.withReadableState(ctx, run)
}

func (r *Run) argsOf(d tfcmd.Definition, more []string) []string {
	args := append([]string{d.Name}, d.Fixed...)
	if d.GetsVariables {
		args = append(args, r.varFileArgs()...)
	}
	return slices.Concat(args, more)
}

// Validate checks the configuration. It needs neither variables nor a state. args are further options.
func (r *Run) Validate(ctx context.Context, args ...string) (*Outcome, error) {
	return r.Command(ctx, FenceLimits{}, tfcmd.Validate, args...)
}

// Import reads an object into the sandbox's state. args are further options, the address and the id.
func (r *Run) Import(ctx context.Context, args ...string) (*Outcome, error) {
	return r.Command(ctx, FenceLimits{}, tfcmd.Import, args...)
}

// TestFenced runs the tests where they can change nothing outside the sandbox. args are further options.
func (r *Run) TestFenced(ctx context.Context, limits FenceLimits, args ...string) (*Outcome, error) {
	return r.Command(ctx, limits, tfcmd.Test, args...)
}

// TestUnfenced really runs the tests, which destroy what they made. Only the timeout stops them, and gently.
func (r *Run) TestUnfenced(args ...string) (*Outcome, error) {
	return r.executeGently(r.argsOf(tfcmd.DefinitionOf(tfcmd.Test), args)...)
}
