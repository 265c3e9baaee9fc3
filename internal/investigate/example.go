package investigate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/cliconfig"
	"github.com/tfbisect/tfbisect/internal/reduce"
	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/workspace"
)

// A Reduction is the answer of Reduce: an example, or the report of why there is none.
type Reduction struct {
	*reduce.Example
	Miss *report.Report
	// Release names the build on which the example fails, and Message says how.
	Release, Message string
	// Verified is set if a last run, of the files as written, failed in the same way.
	Verified bool
}

// Reduce writes to out a smaller configuration that fails like the one in
// options. If ctx or the budget ends first, that is the best found so far.
func Reduce(ctx context.Context, options Options, out string, budget time.Duration, env Env) (*Reduction, error) {
	if options.AllowWrites {
		return nil, errors.New("reduce refuses --allow-writes, as it would really apply configurations that nobody has seen: use --apply, which runs behind the fence")
	}
	if err := reduce.CheckOut(out); err != nil {
		return nil, err
	}
	s, err := newSession(options, env)
	if err != nil {
		return nil, err
	}
	defer s.close()
	s.startOnly = true
	r, err := s.reduce(ctx, out, budget)
	return r, s.masked(err)
}

func (s *session) reduce(ctx context.Context, out string, budget time.Duration) (*Reduction, error) {
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	if missed, err := s.reproduceAlone(ctx); err != nil {
		return nil, err
	} else if missed != nil {
		return &Reduction{Miss: s.missReport(missed)}, nil
	}
	sandbox, err := s.snapshot.Sandbox()
	if err != nil {
		return nil, err
	}
	in, err := s.reductionInput(sandbox)
	if err != nil {
		return nil, err
	}
	limited := ctx
	if budget > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, budget)
		defer cancel()
	}
	example, err := reduce.Reduce(limited, in)
	if err != nil {
		return nil, err
	}
	if err := example.Write(out); err != nil {
		return nil, err
	}
	r := &Reduction{Example: example, Release: s.nameOf(s.subject()) + " " + s.Start.String(), Message: s.masker.Mask(s.Want.Message)}
	if ctx.Err() != nil {
		return r, ctx.Err()
	}
	r.Verified, err = s.failsAlike(ctx, filepath.Join(out, example.Root), example.VarFiles, mode{})
	if err == nil && !r.Verified {
		err = fmt.Errorf("the configuration written to %s did not fail in its last run: if the failure is intermittent, try again with --repeat", out)
	}
	return r, err
}

func (s *session) reductionInput(sandbox *workspace.Sandbox) (reduce.Input, error) {
	in := reduce.Input{
		Root: sandbox.Root, Dir: sandbox.Dir, State: sandbox.State, VarFiles: sandbox.VarFiles, Workspace: s.config.Workspace,
		Addresses: s.Want.Addresses, Subject: s.subject(), Pins: map[tfaddr.Provider]string{}, DefaultHost: tfaddr.DefaultProviderRegistryHost.String(),
		Secrets: s.snapshot.Secrets(), LooksSecret: workspace.LooksSecret,
		Jobs: s.Jobs, Progress: func(line string) { s.say("%s", line) },
		Try: func(ctx context.Context, dir string, varFiles []string) (bool, error) {
			return s.failsAlike(ctx, dir, varFiles, mode{tuned: s.Tuned})
		},
	}
	if s.cli.Tofu {
		in.DefaultHost = cliconfig.OpenTofuRegistry.String()
	}
	for _, p := range s.pins {
		if p.version != nil {
			in.Pins[p.Addr] = p.version.String()
		}
	}
	if s.subject() == release.Terraform {
		in.CoreVersion = s.Start.String()
	} else {
		in.Pins[s.subject()] = s.Start.String()
	}
	var err error
	in.Scratch, err = os.MkdirTemp(s.work.Dir, "reduce")
	return in, err
}

// failsAlike runs another configuration at the start release. One that cannot be read does not fail alike.
func (s *session) failsAlike(ctx context.Context, dir string, varFiles []string, m mode) (bool, error) {
	options := workspace.Options{Dir: dir, Tofu: s.cli.Tofu, Workspace: s.config.Workspace}
	for _, file := range varFiles {
		options.Vars = append(options.Vars, workspace.Var{File: file})
	}
	config, err := workspace.Load(options)
	if err != nil {
		return false, nil
	}
	scratch, err := os.MkdirTemp(s.work.Dir, "try")
	if err != nil {
		return false, err
	}
	defer func() { _ = os.RemoveAll(scratch) }() // the session's end removes what this cannot
	if m.snapshot, err = config.Snapshot(ctx, scratch, s.tools()); err != nil {
		return false, ctx.Err()
	}
	if slices.ContainsFunc(m.snapshot.Providers, func(p workspace.Provider) bool { return s.pinOf(p.Addr).Addr != p.Addr }) {
		return false, nil
	}
	for range s.Repeats {
		res, err := s.attempt(ctx, s.start(), m)
		if err != nil {
			return false, err
		}
		if verdict, _ := s.judge(ctx, res); verdict == bisect.Bad || verdict == bisect.Untestable {
			return verdict == bisect.Bad, nil
		}
	}
	return false, nil
}
