package runner

import (
	"context"
	"slices"
)

// Validate checks the configuration. It needs neither variables nor a state. args are further options.
func (r *Run) Validate(ctx context.Context, args ...string) (*Outcome, error) {
	return r.read(ctx, r.withArgs(slices.Concat([]string{"validate", "-no-color"}, args)...))
}

// Import reads an object into the sandbox's state. args are further options, the address and the id.
func (r *Run) Import(ctx context.Context, args ...string) (*Outcome, error) {
	args = slices.Concat([]string{"import", "-no-color", "-input=false"}, r.varFileArgs(), args)
	return r.withReadableState(ctx, func() (*Outcome, error) { return r.read(ctx, r.withArgs(args...)) })
}

// TestFenced runs the tests where they can change nothing outside the sandbox. args are further options.
func (r *Run) TestFenced(ctx context.Context, limits FenceLimits, args ...string) (*Outcome, error) {
	return r.executeFenced(ctx, r.withArgs(r.testArgs(args)...), limits)
}

// TestUnfenced really runs the tests, which destroy what they made. Only the timeout stops them, and gently.
func (r *Run) TestUnfenced(args ...string) (*Outcome, error) {
	return r.executeGently(r.testArgs(args)...)
}

func (r *Run) testArgs(more []string) []string {
	return slices.Concat([]string{"test", "-no-color"}, r.varFileArgs(), more)
}
