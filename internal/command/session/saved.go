package session

import (
	"os"

	"github.com/tfbisect/tfbisect/internal/command/saved"
	"github.com/tfbisect/tfbisect/internal/engine/investigate"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// Save begins a saved run, or with Resume takes up the input's last one.
// question is whatever its verdicts depend on besides the options and the configuration.
func (s Session) Save(question string) (_ *saved.Run, m investigate.Checkpoint, err error) {
	id := saved.Identity{Folder: s.Lab.Origin(), Digest: s.Lab.Snapshot.Digest, Script: s.Journal.Mask(s.Spec.Action.Script)}
	id.StartedIn, _ = os.Getwd() // without it, only the configuration's directory finds the run
	id.Fingerprint, err = saved.Fingerprint(askedOf(s.Spec.Request, s.options.Builds), s.Lab.Digest()+question,
		s.Info.CLI, s.Subjects.Providers)
	if err != nil {
		return nil, m, err
	}
	var run *saved.Run
	var earlier saved.Progress
	if s.options.Resume {
		run, earlier, err = saved.Resume(s.env.Cache, id, s.Journal, s.Subjects)
	}
	if !s.options.Resume || err != nil && s.options.MayBeginAnew {
		run, err = saved.Begin(s.env.Cache, id, s.Journal)
	}
	if err != nil {
		return nil, m, err
	}
	if err := run.CheckScripts(s.Spec.Action.Script, s.Spec.Action.Reset, s.Lab.Origin()); err != nil {
		run.Close()
		return nil, m, err
	}
	s.noteEarlier(run, earlier)
	if earlier.Start != nil && earlier.Start.Seen.Unreached() {
		earlier.Start = nil
	}
	ledger := search.NewLedger(earlier.Entries, run.SaveEntry)
	return run, investigate.Checkpoint{Ledger: ledger, Start: earlier.Start, OnStart: run.SaveStart}, nil
}

func (s Session) noteEarlier(run *saved.Run, earlier saved.Progress) {
	s.Journal.NoteAll(earlier.Notes)
	ran := map[string]bool{}
	for _, entry := range earlier.Entries {
		ran[entry.Key] = true
	}
	if len(ran) > 0 {
		s.Journal.NoteForNow("The results of %s come from the earlier part of run %s.",
			words.Count(len(ran), "probe"), run.ID)
	}
	if len(ran) > 0 && s.Spec.Action.Script != "" {
		s.Journal.NoteForNow("Only the files that the script names were checked for edits since then. " +
			"If you changed one that it reaches in another way, such as an import, run without --resume.")
	}
}

// askedOf returns those of the options that a verdict depends on, in the form in which saved runs know them.
func askedOf(r spec.Request, builds Builds) saved.Asked {
	a := r.Action
	match, _ := r.Rule.(symptom.Match)
	like, _ := r.Rule.(symptom.Like)
	_, pastedPlan := r.Rule.(*symptom.PastedPlan)
	asked := saved.Asked{
		Provider: r.Subject.Provider, Module: r.Subject.Module, Core: r.Subject.CLI,
		Bad: r.Start.String(), Good: spec.AsWritten(r.Bounds.Good),
		Versions: r.Bounds.Versions.String(), Prerelease: r.Bounds.Prerelease,
		Match: match.Text, Like: like.Text, FailOn: symptom.NameOf(r.Rule), PastedPlan: pastedPlan, Repeat: r.Repeat,
		Apply: a.Name == tfcmd.Apply, Destroy: a.Name == tfcmd.Destroy, Typed: a.Line, Script: a.Script,
		NoRefresh: a.NoRefresh, Targets: a.Targets,
		AllowReads: a.AllowReads, AllowWrites: a.AllowWrites, AllowReplace: a.AllowReplace, Reset: a.Reset,
		Vars: r.Values.Vars, State: r.Values.State, Workspace: r.Values.Workspace, BackendConfig: r.Values.BackendConfig,
		Mirror: builds.Mirror, ReleasesURL: builds.ReleasesURL, ReleasesKey: builds.ReleasesKey,
		Terraform: builds.Terraform,
	}
	if r.Timed() {
		asked.Timeout = r.Timeout
	}
	return asked
}
