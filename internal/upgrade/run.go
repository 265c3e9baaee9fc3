package upgrade

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/tfbisect/tfbisect/internal/investigate"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/probe"
	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/internal/spec"
	"github.com/tfbisect/tfbisect/internal/subject"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// Run judges an upgrade in a real lab, as a saved run. from is --from. If it
// stops early, it returns the error together with what is known, if anything is.
func Run(ctx context.Context, flags spec.Flags, from string, env investigate.Env) (*report.Upgrade, error) {
	sp, err := spec.New(flags.OfPlan(spec.FailOnChange))
	if err != nil {
		return nil, err
	}
	if sp.Recording != nil {
		const reads = "upgrade reads versions from a directory and its git history: "
		if sp.Recording.Issue != nil {
			return nil, errors.New(reads + "for an issue's text, use `tfbisect run`")
		}
		return nil, errors.New(reads + "for a recording, use `tfbisect run` or `check`")
	}
	j := env.NewJournal("")
	s, l, err := investigate.Open(ctx, sp, env, j)
	if err != nil {
		return nil, j.MaskError(err)
	}
	defer l.Close()
	u, err := runIn(ctx, s, l, from, env)
	return u, j.MaskError(err)
}

func runIn(
	ctx context.Context, s investigate.Setting, l *lab.Lab, from string, env investigate.Env,
) (*report.Upgrade, error) {
	var err error
	if s.Subjects.Modules, err = investigate.ModulesOf(ctx, l); err != nil {
		return nil, err
	}
	both, err := choose(ctx, s, l, from)
	if err != nil {
		return nil, err
	}
	s.Journal.Say("%s", both.compared)
	if len(l.Snapshot.Resources()) == 0 {
		s.Journal.Note("The state holds no resource, so the plans only create, and a replacement cannot show. " +
			"If yours is elsewhere, give --state, --workspace or --backend-config.")
	}
	old, err := both.oldBuilds(s.Subjects)
	if err != nil {
		return nil, err
	}
	question := "upgrade from " + old.Key() + " to " + raising(old, both.raised()...).Key()
	run, memory, err := investigate.OpenSaved(s, l, env.Cache, question)
	if err != nil {
		return nil, err
	}
	defer run.Close()
	counting := &countingLab{Lab: s.Prober.Lab}
	s.Prober.Lab, s.Prober.Log = counting, run.SaveLog

	c := &comparison{planner: planner{Setting: s, ledger: memory.Ledger}, sides: both}
	err = c.compare(ctx, old)
	u := c.answer(err, ctx.Err() != nil)
	u.Plans = int(counting.plans.Load())
	return u, errors.Join(err, run.SaveUpgrade(u, c.worldChanged))
}

// oldBuilds returns the old set.
func (s sides) oldBuilds(set subject.Set) (trial.Builds, error) {
	var from []trial.Build
	for _, d := range s.all {
		from = append(from, d.At(d.from))
	}
	return set.Builds(from...)
}

// A countingLab counts the plans that are begun, controls and second tries included.
type countingLab struct {
	probe.Lab
	plans atomic.Int64
}

func (l *countingLab) Run(ctx context.Context, t trial.Trial) (trial.Result, error) {
	l.plans.Add(1)
	return l.Lab.Run(ctx, t)
}
