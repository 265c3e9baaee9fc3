package upgrade

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/lab/source"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// Run judges an upgrade in a real lab, as a saved run. from is --from. If it
// stops early, it returns the error together with what is known, if anything is.
func Run(ctx context.Context, o session.Options, from string, env session.Env) (*report.Upgrade, error) {
	o.Request = o.Request.OfPlan(symptom.AnyChange{})
	pending, err := session.Prepare(o)
	if err != nil {
		return nil, err
	}
	if _, isDirectory := pending.Source.(source.Directory); !isDirectory {
		return nil, errors.New("upgrade reads versions from a plain directory and its git history. For a " +
			"Terragrunt unit, a recording or an issue's text, `tfbisect run --fail-on change` finds the release " +
			"that changed the plan; add `--bad latest` to try the newest release first")
	}
	j := env.NewJournal("")
	s, err := pending.Open(ctx, env, j)
	if err != nil {
		return nil, j.MaskError(err)
	}
	defer s.Close()
	u, err := runIn(ctx, s, from)
	return u, j.MaskError(err)
}

func runIn(ctx context.Context, s session.Session, from string) (*report.Upgrade, error) {
	s, err := s.WithModules(ctx)
	if err != nil {
		return nil, err
	}
	both, err := choose(ctx, s.Setting, s.Lab, from)
	if err != nil {
		return nil, err
	}
	s.Journal.Say("%s", both.compared)
	if len(s.Lab.Snapshot.Resources()) == 0 {
		s.Journal.Note("The state holds no resource, so the plans only create, and a replacement cannot show. " +
			"If yours is elsewhere, give --state, --workspace or --backend-config.")
	}
	old, err := both.oldBuilds(s.Subjects)
	if err != nil {
		return nil, err
	}
	question := "upgrade from " + old.Key() + " to " + raising(old, both.raised()...).Key()
	run, memory, err := s.Save(question)
	if err != nil {
		return nil, err
	}
	defer run.Close()
	counting := &countingLab{Lab: s.Prober.Lab}
	s.Prober.Lab = counting
	s.Prober.Log = run.SaveLog

	c := &comparison{planner: planner{Setting: s.Setting, ledger: memory.Ledger}, sides: both}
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
