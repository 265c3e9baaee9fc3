// Package upgrade answers `tfbisect upgrade`. Its verdict comes from two plans on one state: the base commit's and
// the work tree's. Further plans, of the work tree with other versions, only explain that verdict, and find the
// versions to use.
package upgrade

import (
	"context"
	"errors"
	"slices"

	"github.com/tfbisect/tfbisect/internal/command/casefile"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/command/write"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/lab/source"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// Options say which upgrade to judge.
type Options struct {
	session.Options
	// From is a git ref or a lock file, or "" to let git say what the base is.
	From string
	// OnlyReplacements lets pass the changes that destroy nothing.
	OnlyReplacements bool
	// ChangedOnly gives an empty answer if no dependency has changed, and does not try the newest releases.
	ChangedOnly bool
	// Write makes the edits that the answer names.
	Write bool

	// oneOfMany leaves the edits to whoever has those of the other roots.
	oneOfMany bool
}

// Run judges an upgrade in a real lab, as a saved run. If it stops early,
// it returns the error together with what is known, if anything is.
func Run(ctx context.Context, o Options, env session.Env) (*report.Upgrade, error) {
	if o.ChangedOnly {
		if u := surelyUnchanged(ctx, o, env); u != nil {
			return u, nil
		}
	}
	o.Notes = slices.Concat(o.Notes, notesOnRootsBelow(ctx, o))
	judged, err := run(ctx, o, env, env.NewJournal(""), siblings{})
	return judged.answer, err
}

// A result is one root's answer, and what the other roots have to agree with.
type result struct {
	answer  *report.Upgrade
	choices []choice
	draft   *write.Draft
}

func run(ctx context.Context, o Options, env session.Env, j *journal.Journal, others siblings) (result, error) {
	pending, err := prepare(o.Options)
	if err != nil {
		return result{}, j.MaskError(err)
	}
	s, err := pending.Open(ctx, env, j)
	if err != nil {
		return result{}, j.MaskError(err)
	}
	defer s.Close()
	judged, err := runIn(ctx, s, o, others)
	return judged, j.MaskError(err)
}

func prepare(o session.Options) (session.Pending, error) {
	o, err := casefile.WithValues(o)
	if err != nil {
		return session.Pending{}, err
	}
	pending, err := session.Prepare(o)
	if err != nil {
		return pending, err
	}
	switch pending.Source.(type) {
	case source.Directory, source.Unit:
	default:
		return pending, errors.New("upgrade reads versions from a directory and its git history. For " +
			"a recording or an issue's text, `tfbisect run --fail-on change` finds the release " +
			"that changed the plan; add `--bad latest` to try the newest release first")
	}
	if pending.Spec.Command.Kind != trial.PlanOnly {
		return pending, nil // under a rule about changes, an apply would be judged by the plan after it
	}
	o.Request.Rule = symptom.AnyChange{}
	return session.Prepare(o)
}

func runIn(ctx context.Context, s session.Session, o Options, others siblings) (result, error) {
	root, err := write.Open(s, o.Write)
	if err != nil {
		return result{}, err
	}
	configs := newConfigs(s)
	defer configs.close()
	both, err := chooseSides(ctx, s, configs, o)
	if err != nil {
		return result{}, err
	}
	s.Journal.Say("%s", both.compared)
	if len(both.raised) > 0 && len(s.Lab.Snapshot.Resources()) == 0 && !s.Spec.Stateless() {
		s.Journal.Note("The state holds no resource, so the plans only create, and a replacement cannot show. " +
			"If yours is elsewhere, give --state, --workspace or --backend-config.")
	}
	run, memory, err := s.Save("upgrade from " + both.old.Key() + " to " + raising(both.old, both.raised...).Key())
	if err != nil {
		return result{}, err
	}
	defer run.Close()
	s.Prober.Lab = configs
	s.Prober.Log = run.SaveLog
	for _, d := range both.raised {
		if d.IsModule() {
			s.Subjects.Modules = append(s.Subjects.Modules, d.Subject)
		}
	}

	c := newComparison(s.Setting, configs, memory.Ledger, both)
	c.home = homeOf(s.Lab)
	c.siblings = others
	if configs.work.unit != nil {
		c.unitFiles = configs.work.own.Files
	}
	c.baseline.onlyReplacements = o.OnlyReplacements
	err = c.compare(ctx)
	if err == nil {
		err = c.noteSchemas(ctx, s.Lab)
	}
	u := c.answer(err, ctx.Err() != nil)
	judged := result{answer: u, choices: c.choices()}
	if err == nil {
		judged.draft = c.draft(ctx, s, root, configs, u)
	}
	if err == nil && !o.oneOfMany {
		u.Write, err = write.Finish(ctx, s.Lab.Origin(), o.Write, judged.draft)
	}
	return judged, errors.Join(err, run.SaveUpgrade(u, c.worldChanged))
}
