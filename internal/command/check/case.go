package check

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/command/casefile"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/investigate"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/publish"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// runCase compares the two builds on one configuration, and bisects a regression.
// Whatever goes wrong before there is a status makes the case untestable.
func runCase(ctx context.Context, c testCase, o Options, env session.Env) report.Case {
	began := time.Now()
	j := env.NewJournal(c.name + ": ")
	r := caseRun{testCase: c, options: o, env: env, journal: j, result: report.Case{Name: c.name}}
	if o.Apply {
		r.result.UpgradeTested = new(false)
	}
	run := r.run
	if c.needsCopy() {
		run = r.runInCopy
	}
	err := run(ctx)
	result := r.result
	if err != nil && result.Status == report.Regressed {
		result.Reason += " (the search for its first release stopped: " + err.Error() + ")"
	} else if err != nil {
		result.Status = report.Untestable
		result.Reason = err.Error()
	}
	if r.copied != "" {
		result.Reason = strings.ReplaceAll(result.Reason, r.copied, c.dir)
	}
	result.Reason = j.Mask(result.Reason)
	result.Seconds = publish.Seconds(time.Since(began))
	return result
}

// A caseRun is one case under way, with its result so far.
type caseRun struct {
	testCase
	options Options
	env     session.Env
	journal *journal.Journal

	copied string // the directory of its changed copy, if it runs as one
	result report.Case
}

func (r *caseRun) runInCopy(ctx context.Context) error {
	work, err := r.env.Cache.NewWork()
	if err != nil {
		return err
	}
	defer func() { _ = work.Close() }() // else the next command removes it
	if r.copied, err = os.MkdirTemp(work.Dir, "example"); err != nil {
		return err
	}
	if err := r.copyTo(r.copied); err != nil {
		return fmt.Errorf("cannot copy the example: %w", err)
	}
	return r.run(ctx)
}

// prepare lays the case's own options over those that all share. exempt says why no upgrade is tested, if none is.
func (r *caseRun) prepare() (_ session.Pending, exempt *omission, err error) {
	file, err := casefile.Read(r.dir)
	if err != nil {
		return session.Pending{}, nil, err
	}
	o := r.options.Shared
	o.Path = cmp.Or(r.copied, r.dir)
	o.Request = file.Override(o.Request)
	pending, err := session.Prepare(o)
	if err != nil {
		return pending, nil, err
	}
	exempt = exemption(file, pending.Spec.Origin.Recorded != nil)
	if r.options.Apply && exempt == nil {
		o.Request.Action.Name = tfcmd.Apply
		pending, err = session.Prepare(o)
	}
	return pending, exempt, err
}

func (r *caseRun) run(ctx context.Context) error {
	pending, exempt, err := r.prepare()
	if err != nil {
		return err
	}
	upgrades := r.options.Apply && exempt == nil
	r.result.Replayed = pending.Spec.Origin.Sealed != ""
	r.result.Fenced = pending.Spec.Command.Kind == trial.FencedApply && !r.result.Replayed
	s, err := pending.Open(ctx, r.env, r.journal)
	if err != nil {
		return err
	}
	defer s.Close()
	c := openCase{Session: s}
	both := pair{candidate: r.options.Candidate.Version, local: r.options.Candidate.Path, baseline: r.options.Baseline}
	if c.builds, err = both.buildsIn(ctx, s, r.documented); err != nil {
		return err
	}
	c.Setting = c.WithStandIns(ctx, c.provider.Product)
	r.result.Subject = c.provider.ID
	r.result.Baseline = c.baseline.String()

	found, err := r.compare(ctx, c, upgrades)
	if err != nil {
		return err
	}
	if r.options.Apply && exempt != nil {
		found.status = found.without(*exempt)
	}
	for _, bystander := range c.Subjects.Providers {
		if bystander.Withdrawn() {
			note := investigate.StandInNote(bystander)
			r.journal.Note("%s", note)
			found.reason = note + " Then: " + found.reason
		}
	}
	r.publish(found)
	if found.Status != report.Regressed {
		return nil
	}
	var args []string
	if found.upgradeTested || r.copied != "" { // `tfbisect run` would have neither that state nor that copy
		args = r.options.argsFor(r.name, c.baseline.Version)
	}
	return found.of.bisect(ctx, found.now, found.symptoms, args, &r.result)
}

// compare makes the case's own comparison, and then the upgrade test if that is wanted and could tell more.
func (r *caseRun) compare(ctx context.Context, c openCase, upgrades bool) (comparison, error) {
	capture := &lab.StateCapture{Lab: c.Lab}
	baselines := probe.Lab(c.Lab)
	if upgrades {
		baselines = capture
	}
	found, err := c.compare(ctx, baselines)
	if err != nil {
		return found, err
	}
	r.result.StoppedAtFence = r.result.Fenced && lastOf(found.now).Seen.Verdict().Cause == trial.AtFence
	if !upgrades || found.Status == report.Regressed {
		return found, nil
	}
	return c.upgrade(ctx, capture, found)
}

func (r *caseRun) publish(found comparison) {
	r.result.Status = found.Status
	r.result.Reason = found.reason
	if found.upgradeTested {
		r.result.UpgradeTested = new(true)
	}
	if len(found.symptoms) > 0 {
		r.result.Failure = publish.Failure(r.journal, symptom.Summary(found.symptoms))
		r.result.Changes = publish.Changes(r.journal, symptom.ChangesOf(found.symptoms))
	}
}
