package check

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/command/casefile"
	"github.com/tfbisect/tfbisect/internal/command/check/example"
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
// An example that cannot run as it is runs as a changed copy.
func runCase(ctx context.Context, c testCase, o Options, env session.Env, t *tally) report.Case {
	began := time.Now()
	r := caseRun{testCase: c, options: o, env: env, tally: t}
	changes := r.rewritten(nil)
	if !changes.Incomplete {
		r.try(ctx, example.Copy{})
	}
	if changes.Incomplete || changes.Changed() && !r.settled && ctx.Err() == nil {
		r.try(ctx, changes)
	}
	r.result.Seconds = publish.Seconds(time.Since(began))
	return r.result
}

// A caseRun is one case under way, with its result so far.
type caseRun struct {
	testCase
	options Options
	env     session.Env
	tally   *tally

	journal *journal.Journal
	changes example.Copy
	copied  string // the directory of its copy, if it runs as one
	result  report.Case
	// settled is set if leaving other providers out could not give a better result.
	settled bool
}

// try makes the result anew. Whatever goes wrong before there is a status makes the case untestable.
func (r *caseRun) try(ctx context.Context, changes example.Copy) {
	r.journal = r.env.NewJournal(r.name + ": ")
	r.changes = changes
	r.result = report.Case{Name: r.name}
	if r.options.Apply {
		r.result.UpgradeTested = new(false)
	}
	err := r.typeStandIns(ctx)
	if err == nil {
		err = r.inCopy(func() error { return r.run(ctx) })
	}
	if err != nil && r.result.Status == report.Regressed {
		r.result.Reason += " (the search for its first release stopped: " + err.Error() + ")"
	} else if err != nil {
		r.result.Status = report.Untestable
		r.result.Reason = err.Error()
	}
	if r.copied != "" {
		r.result.Reason = strings.ReplaceAll(r.result.Reason, r.copied, r.dir)
	}
	r.result.Reason = r.journal.Mask(r.result.Reason)
	r.result.LeftOut = changes.LeftOut
	for _, name := range changes.StandIns {
		r.result.StandIns = append(r.result.StandIns, r.journal.Mask(name))
	}
}

// inCopy calls use while the case's copy exists, if it needs one.
func (r *caseRun) inCopy(use func() error) error {
	if !r.needsCopy() && !r.changes.Changed() {
		return use()
	}
	work, err := r.env.Cache.NewWork()
	if err != nil {
		return err
	}
	defer func() { _ = work.Close() }() // else the next command removes it
	if r.copied, err = os.MkdirTemp(work.Dir, "example"); err != nil {
		return err
	}
	if err := r.copyTo(r.copied, r.changes.Files); err != nil {
		return fmt.Errorf("cannot copy the example: %w", err)
	}
	return use()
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

// open returns the case with its two builds. Close the result.
func (r *caseRun) open(ctx context.Context) (c openCase, exempt *omission, err error) {
	pending, exempt, err := r.prepare()
	if err != nil {
		return c, nil, err
	}
	r.result.Replayed = pending.Spec.Origin.Sealed != ""
	r.result.Fenced = pending.Spec.Command.Kind == trial.FencedApply && !r.result.Replayed
	if c.Session, err = pending.Open(ctx, r.env, r.journal); err != nil {
		return c, nil, err
	}
	both := pair{candidate: r.options.Candidate.Version, local: r.options.Candidate.Path, baseline: r.options.Baseline}
	if c.builds, err = both.buildsIn(ctx, c.Session, r.documented); err != nil {
		c.Close()
		return c, nil, err
	}
	c.Setting = c.WithStandIns(ctx, c.provider.Product)
	c.reach = reach{}
	return c, exempt, nil
}

func (r *caseRun) run(ctx context.Context) error {
	c, exempt, err := r.open(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	r.result.Subject = c.provider.ID
	r.result.Baseline = c.baseline.String()

	found, err := r.compare(ctx, c, r.options.Apply && exempt == nil)
	if err != nil {
		return err
	}
	r.tally.add(ctx, c)
	if r.changes.Changed() {
		found.status = found.inCopy(r.changes, c.ownReach(), len(c.Spec.Command.Targets) > 0)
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
	r.settled = !othersMayBeInTheWay(found.Status, lastOf(found.before).Seen, lastOf(found.now).Seen, c.isOwn)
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
