// Package check runs a tree of configurations on a candidate build and on a baseline.
package check

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tfbisect/tfbisect/internal/investigate"
	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/internal/saved"
	"github.com/tfbisect/tfbisect/internal/spec"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// Flags are those of `tfbisect check`.
type Flags struct {
	// Case holds what all cases share. Its Dir is the one that holds them.
	Case                       spec.Flags
	Candidate, Baseline, Shard string
	// Only names the cases to run, or folders of them.
	Only []string
	// Apply asks for a fenced apply with each build, and for the upgrade test.
	Apply bool
}

// Run runs every case of the shard, and saves the answer. Without an answer, the error says why it could not begin.
func Run(ctx context.Context, f Flags, env investigate.Env) (*report.Check, error) {
	began, j := time.Now(), env.NewJournal("")
	shared, err := spec.New(f.Case)
	if err != nil {
		return nil, err
	}
	pair, err := parsePair(f.Candidate, f.Baseline)
	if err != nil {
		return nil, err
	}
	cases, err := f.cases()
	if err != nil {
		return nil, err
	}
	check := &report.Check{
		FormatVersion: report.FormatVersion, Candidate: j.Mask(f.Candidate), Shard: f.Shard,
		Cases: make([]report.Case, len(cases)),
	}

	f.Case.Jobs = max(1, shared.Jobs/max(1, len(cases)))
	env.Turns = trial.NewTurns()
	env.Lists = &release.Lists{}
	var group errgroup.Group
	group.SetLimit(shared.Jobs)
	for i, c := range cases {
		group.Go(func() error {
			check.Cases[i] = report.Case{Name: c.name, Status: report.Untestable, Reason: "interrupted"}
			if ctx.Err() == nil {
				check.Cases[i] = runCase(ctx, c, f, pair, env)
				env.Display.Say(c.name + ": " + check.Cases[i].Label())
			}
			return nil
		})
	}
	_ = group.Wait() // cases return no errors
	check.Interrupted, check.Seconds = ctx.Err() != nil, investigate.Seconds(time.Since(began))
	return check, errors.Join(ctx.Err(), saved.KeepCheck(env.Cache, f.Case.Dir, check, j))
}

// cases returns those that this job runs.
func (f Flags) cases() ([]testCase, error) {
	shard, err := parseShard(f.Shard)
	if err != nil {
		return nil, err
	}
	cases, err := findCases(f.Case.Dir, f.Case.Provider)
	if err != nil {
		return nil, err
	}
	cases, err = named(cases, f.Only)
	return shard.of(cases), err
}

// argsFor returns the command that checks one case again, against the same baseline.
func (f Flags) argsFor(name, baseline string) []string {
	shared := f.Case
	shared.Apply = f.Apply
	args := shared.RunArgs() // check has every one of these flags too
	args[1] = "check"
	return append(args, "--case", name, "--candidate", f.Candidate, "--baseline", baseline)
}
