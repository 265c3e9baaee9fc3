package investigate

import (
	"context"
	"errors"
	"os"

	"github.com/tfbisect/tfbisect/internal/cache"
	"github.com/tfbisect/tfbisect/internal/commit"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/probe"
	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/internal/saved"
	"github.com/tfbisect/tfbisect/internal/search"
	"github.com/tfbisect/tfbisect/internal/spec"
	"github.com/tfbisect/tfbisect/internal/subject"
	"github.com/tfbisect/tfbisect/internal/words"
)

// Run investigates the user's configuration in a real lab, as a saved run. If it
// stops early, it returns the error together with what is known, if anything is.
func Run(ctx context.Context, sp spec.Spec, env Env) (*report.Report, error) {
	j := env.NewJournal("")
	j.NoteAll(sp.Flags.Notes)
	s, l, err := Open(ctx, sp, env, j)
	if err != nil {
		return nil, j.MaskError(err)
	}
	defer l.Close()
	r, err := RunIn(ctx, s, l, env.Cache, nil)
	return r, j.MaskError(err)
}

// RunIn is Run in a lab that is open already. shown, if there are any, are runs
// of the start release that have been made there, of which the last failed.
func RunIn(ctx context.Context, s Setting, l *lab.Lab, c *cache.Cache, shown []probe.Run) (*report.Report, error) {
	run, m, err := OpenSaved(s, l, c, "")
	if err != nil {
		return nil, err
	}
	defer run.Close()
	s.Prober.Log = run.SaveLog
	if s, err = onStateOfGood(ctx, s, l); err != nil {
		return nil, err
	}
	if s.Spec.Flags.Repo != "" {
		m.Commits = commitsIn(s, l, c)
	}
	if n := len(shown); n > 0 {
		m.Start = &shown[n-1]
		if err := (Reproduction{Start: m.Start, runs: shown}).remember(ctx, s, m); err != nil {
			return nil, err
		}
	}

	r, err := Investigate(ctx, s, m)
	if left := l.Leftovers(); left != nil {
		// The terminal may be gone, so the saved report says it too.
		if err = left; r == nil {
			r = withNotes(s, newReport(s, endedEarly(ctx), nil, subject.Subject{}))
		}
		r.Outcome, r.LeftBehind = endedEarly(ctx), s.Journal.Mask(left.Error())
	}
	if r == nil {
		return nil, err
	}
	r.InCheck = len(shown) > 0
	return r, errors.Join(err, run.SaveReport(r))
}

// OpenSaved begins a saved run, or with --resume takes up the directory's last one.
// question is whatever its verdicts depend on besides the flags and the configuration.
func OpenSaved(s Setting, l *lab.Lab, c *cache.Cache, question string) (run *saved.Run, m Memory, err error) {
	id := saved.Identity{Folder: l.Origin(), Digest: l.Snapshot.Digest}
	id.StartedIn, _ = os.Getwd() // without it, only the configuration's directory finds the run
	id.Fingerprint, err = saved.Fingerprint(s.Spec.Flags, l.Digest()+question, s.About.CLI, s.Subjects.Providers)
	if err != nil {
		return nil, m, err
	}
	var earlier saved.Progress
	if s.Spec.Flags.Resume {
		run, earlier, err = saved.Resume(c, id, s.Journal, s.Subjects)
	} else {
		run, err = saved.Begin(c, id, s.Journal)
	}
	if err != nil {
		return nil, m, err
	}
	if err := run.CheckScripts(s.Spec.Flags, l.Config.Dir); err != nil {
		run.Close()
		return nil, m, err
	}
	for _, note := range earlier.Notes {
		s.Journal.Note("%s", note)
	}
	if earlier.Start != nil && earlier.Start.Seen.Unreached() {
		earlier.Start = nil
	}
	ran := map[string]bool{}
	for _, entry := range earlier.Entries {
		ran[entry.Key] = true
	}
	if len(ran) > 0 {
		s.Journal.NoteForNow("The results of %s come from the earlier part of run %s.",
			words.Count(len(ran), "probe"), run.ID)
	}
	ledger := search.NewLedger(earlier.Entries, run.SaveEntry)
	return run, Memory{Ledger: ledger, Start: earlier.Start, OnStart: run.SaveStart}, nil
}

func commitsIn(s Setting, l *lab.Lab, c *cache.Cache) Commits {
	return func(ctx context.Context, providerType string) (*commit.Repo, error) {
		scratch, err := l.Scratch("repo")
		if err != nil {
			return nil, err
		}
		return commit.Open(ctx, commit.Options{
			Source: s.Spec.Flags.Repo, BuildCommand: s.Spec.Flags.Build, ProviderType: providerType,
			Scratch: scratch, Cache: c, Progress: func(line string) { s.Journal.Say("%s", line) },
		})
	}
}
