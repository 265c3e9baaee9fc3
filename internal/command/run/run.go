// Package run answers `tfbisect run`: it gives an investigation a real lab and a saved run.
package run

import (
	"context"
	"errors"

	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/command/write"
	"github.com/tfbisect/tfbisect/internal/engine/investigate"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

// Options say what to investigate.
type Options struct {
	session.Options
	// Write makes the edits that the answer names.
	Write bool
}

// Run investigates the user's input. If it stops early, it returns the error together with what is known,
// if anything is.
func Run(ctx context.Context, o Options, env session.Env) (*report.Report, error) {
	pending, err := session.Prepare(o.Options)
	if err != nil {
		return nil, err
	}
	j := env.NewJournal("")
	s, err := pending.Open(ctx, env, j)
	if err != nil {
		return nil, j.MaskError(err)
	}
	defer s.Close()
	root, err := write.Open(s, o.Write)
	if err != nil {
		return nil, j.MaskError(err)
	}
	s.Setting = s.WithStandIns(ctx)
	r, err := in(ctx, s, nil, root)
	return r, j.MaskError(err)
}

// In is Run in a session that is open already. shown, if there are any, are runs
// of the start release that have been made there, of which the last failed.
func In(ctx context.Context, s session.Session, shown []probe.Run) (*report.Report, error) {
	return in(ctx, s, shown, nil)
}

// in adds the edits for root, unless that is nil.
func in(ctx context.Context, s session.Session, shown []probe.Run, root *write.Root) (*report.Report, error) {
	saved, memory, err := s.Save("")
	if err != nil {
		return nil, err
	}
	defer saved.Close()
	s.Prober.Log = saved.SaveLog
	memory.Shown = shown
	// A failure that comes as a resource is created would not show on a state that has the resource.
	if s.Spec.StateNeed() == spec.StateMayHelp && len(shown) == 0 {
		var stateless investigate.Reproduction
		stateless, err = investigate.Reproduce(ctx, s.Setting)
		memory.Shown = stateless.Shown()
	}
	if err == nil && len(memory.Shown) == 0 {
		s, err = onStateOfGood(ctx, s)
	}
	if err != nil {
		return nil, err
	}
	repo := &clone{Session: s}
	if s.Spec.Commits.Repo != "" {
		memory.Commits = repo.open
	}

	r, err := investigate.Investigate(ctx, s.Setting, memory)
	if left := s.Lab.Leftovers(); left != nil {
		// The terminal may be gone, so the saved report says it too.
		r = investigate.WithLeftovers(ctx, s.Setting, r, left)
		err = left
	}
	if r == nil {
		return nil, err
	}
	r.InCheck = len(shown) > 0
	addRecordedExample(s, r)
	s.QuoteChangelogs(ctx, r.Findings(), repo.files)
	if err == nil {
		r.Write, err = editsFor(ctx, s, root, r)
	}
	return r, errors.Join(err, saved.SaveReport(r))
}
