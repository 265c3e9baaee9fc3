package check

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/investigate"
	"github.com/tfbisect/tfbisect/internal/journal"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/probe"
	"github.com/tfbisect/tfbisect/internal/recording"
	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/internal/spec"
	"github.com/tfbisect/tfbisect/internal/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// runCase compares the two builds on one configuration, and bisects a regression.
// Whatever goes wrong before there is a status makes the case untestable.
func runCase(ctx context.Context, c testCase, f Flags, p pair, env investigate.Env) report.Case {
	began, j := time.Now(), env.NewJournal(c.name+": ")
	r := caseRun{testCase: c, flags: f, pair: p, env: env, journal: j, result: report.Case{Name: c.name}}
	if f.Apply {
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
		result.Status, result.Reason = report.Untestable, err.Error()
	}
	if r.copied != "" {
		result.Reason = strings.ReplaceAll(result.Reason, r.copied, c.dir)
	}
	result.Reason, result.Seconds = j.Mask(result.Reason), investigate.Seconds(time.Since(began))
	return result
}

// A caseRun is one case under way, with its result so far.
type caseRun struct {
	testCase
	flags   Flags
	pair    pair
	env     investigate.Env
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

func (r *caseRun) run(ctx context.Context) error {
	file, err := spec.ReadCaseFile(r.dir)
	if err != nil {
		return err
	}
	flags, exempt := file.Over(r.flags.Case), exemption(file, recording.Is(r.dir))
	upgrades := r.flags.Apply && exempt == nil
	flags.Dir, flags.Apply = cmp.Or(r.copied, r.dir), flags.Apply || upgrades
	sp, err := spec.New(flags)
	if err != nil {
		return err
	}
	r.result.Replayed = sp.Recording != nil
	r.result.Fenced = sp.Command.Kind == trial.FencedApply && !r.result.Replayed
	s, l, err := investigate.Open(ctx, sp, r.env, r.journal)
	if err != nil {
		return err
	}
	defer l.Close()
	c := openCase{Setting: s, lab: l, cache: r.env.Cache}
	if c.builds, err = r.pair.buildsIn(ctx, s, l, r.documented); err != nil {
		return err
	}
	r.result.Subject, r.result.Baseline = c.provider.ID, c.baseline.String()

	found, err := r.compare(ctx, c, upgrades)
	if err != nil {
		return err
	}
	if r.flags.Apply && exempt != nil {
		found.status = found.without(*exempt)
	}
	r.publish(found)
	if found.Status != report.Regressed {
		return nil
	}
	var args []string
	if found.upgradeTested || r.copied != "" { // `tfbisect run` would have neither that state nor that copy
		args = r.flags.argsFor(r.name, r.result.Baseline)
	}
	return found.of.bisect(ctx, found.now, found.symptoms, args, &r.result)
}

// compare makes the case's own comparison, and then the upgrade test if that is wanted and could tell more.
func (r *caseRun) compare(ctx context.Context, c openCase, upgrades bool) (comparison, error) {
	keeper, baselines := &lab.Keeper{Lab: c.lab}, probe.Lab(c.lab)
	if upgrades {
		baselines = keeper
	}
	found, err := c.compare(ctx, baselines)
	if err != nil {
		return found, err
	}
	r.result.StoppedAtFence = r.result.Fenced && lastOf(found.now).Seen.Verdict().Cause == trial.AtFence
	if !upgrades || found.Status == report.Regressed {
		return found, nil
	}
	return c.upgrade(ctx, keeper, found)
}

func (r *caseRun) publish(found comparison) {
	r.result.Status, r.result.Reason = found.Status, found.reason
	if found.upgradeTested {
		r.result.UpgradeTested = new(true)
	}
	if len(found.symptoms) > 0 {
		r.result.Failure = investigate.Publishable(r.journal, symptom.Summary(found.symptoms))
		r.result.Changes = investigate.PublishableChanges(r.journal, symptom.ChangesOf(found.symptoms))
	}
}
