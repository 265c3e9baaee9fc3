// Package check runs a tree of configurations on a candidate build and on a baseline.
package check

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/command/saved"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/publish"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/output/wording"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// Options say which cases to run, and on which builds.
type Options struct {
	// Shared holds what all cases have in common. Its Path is the directory that holds them.
	Shared    session.Options
	Candidate Candidate
	// Baseline is nil for the release before the candidate.
	Baseline *version.Version
	// Only names the cases to run, or directories of them.
	Only  []string
	Shard Shard
	// Apply asks for a fenced apply with each build, and for the upgrade test.
	Apply bool
	// Args returns the command line that would have some options.
	Args func(Options) []string
}

// A Candidate is a release, or the absolute path of a local build. Text is what the user wrote.
type Candidate struct {
	Text    string
	Version *version.Version
	Path    string
}

// Run runs every case of the shard, and saves the answer. Without an answer, the error says why it could not begin.
func Run(ctx context.Context, o Options, env session.Env) (*report.Check, error) {
	began := time.Now()
	j := env.NewJournal("")
	shared, err := spec.New(o.Shared.Request, trial.Origin{})
	if err != nil {
		return nil, err
	}
	all, err := findCases(o.Shared.Path, o.Shared.Request.Subject.Provider)
	if err != nil {
		return nil, err
	}
	cases, err := o.choose(all)
	if err != nil {
		return nil, err
	}
	check := &report.Check{
		FormatVersion: report.FormatVersion, Candidate: j.Mask(o.Candidate.Text), Shard: o.Shard.String(),
		Cases: make([]report.Case, len(cases)),
	}

	o.Shared.Request.Jobs = max(1, shared.Jobs/max(1, len(cases)))
	env.Turns = trial.NewTurns()
	env.Lists = &release.Lists{}
	covered := newTally(all)
	var group errgroup.Group
	group.SetLimit(shared.Jobs)
	for i, c := range cases {
		group.Go(func() error {
			check.Cases[i] = report.Case{Name: c.name, Status: report.Untestable, Reason: "interrupted"}
			if ctx.Err() == nil {
				check.Cases[i] = runCase(ctx, c, o, env, covered)
				env.Display.Say(c.name + ": " + wording.Label(check.Cases[i]))
			}
			return nil
		})
	}
	_ = group.Wait() // cases return no errors
	check.Coverage = covered.coverage()
	check.Interrupted = ctx.Err() != nil
	check.Seconds = publish.Seconds(time.Since(began))
	return check, errors.Join(ctx.Err(), saved.KeepCheck(env.Cache, o.Shared.Path, check, j))
}

// choose returns the cases that this job runs.
func (o Options) choose(all []testCase) ([]testCase, error) {
	cases, err := named(all, o.Only)
	return o.Shard.of(cases), err
}

// argsFor returns the command that checks one case again, against the same baseline.
func (o Options) argsFor(name string, baseline *version.Version) []string {
	o.Only = []string{name}
	o.Baseline = baseline
	return o.Args(o)
}
