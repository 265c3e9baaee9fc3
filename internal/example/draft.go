package example

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/probe"
	"github.com/tfbisect/tfbisect/internal/recording"
	"github.com/tfbisect/tfbisect/internal/shareable"
	"github.com/tfbisect/tfbisect/internal/traffic/har"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

// A draft is a reduced recording that still has its secrets.
type draft struct {
	oracle
	top      string // the example's files, with the withheld variables
	snapshot *workspace.Snapshot
	manifest recording.Manifest
	calls    []int // the positions of those that it plays, in the whole recording
}

// newDraft runs the example in top once more, to learn which calls it plays.
func newDraft(ctx context.Context, r *Result, top string) (_ *draft, err error) {
	d := &draft{oracle: r.oracle, top: top, manifest: *r.oracle.Spec.Recording}
	if d.manifest.Issue != nil { // the text may name another CLI, or none
		d.manifest.CLI = recording.CLI{Tofu: d.lab.CLI.Tofu, Version: d.lab.CLI.Version.String()}
	}
	paths := &workspace.Sandbox{Root: top, Dir: filepath.Join(top, r.Root)}
	input := workspace.Options{Dir: paths.Dir}
	for _, private := range r.VarFiles {
		file := filepath.Join(top, ".variables", filepath.Base(private))
		values, err := os.ReadFile(private)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, values, 0o600))
		if err != nil {
			return nil, err
		}
		paths.VarFiles, input.Vars = append(paths.VarFiles, file), append(input.Vars, workspace.Var{File: file})
	}
	if d.snapshot, err = d.lab.SnapshotOf(ctx, input); err != nil { // it goes with the lab
		return nil, err
	}
	request := d.request(false)
	request.Config = d.snapshot
	runs, err := d.Prober.Until(ctx, request, d.evidence.Repeats, d.shows)
	if err != nil {
		return nil, err
	}
	if use := runs[len(runs)-1].Seen.Replay; use != nil {
		d.calls = use.Entries
	}
	return d, d.describe(paths)
}

// describe leaves in the manifest only what the example needs.
func (d *draft) describe(paths *workspace.Sandbox) error {
	m := &d.manifest
	command, err := m.Terraform()
	if err != nil {
		return err
	}
	isGone := func(address string) bool {
		covers := func(kept string) bool { return strings.HasPrefix(kept+".", failure.WithoutKeys(address)+".") }
		return !slices.ContainsFunc(d.snapshot.Addresses(), covers)
	}
	command.Targets = slices.DeleteFunc(slices.Clone(d.Prober.Command.Targets), isGone)
	command.Replace = slices.DeleteFunc(command.Replace, isGone)
	if d.Prober.Command.Kind == trial.PlanOnly {
		m.Command = "plan"
	}
	m.Options, m.Tool, m.Reduced = command.Args(), d.About.Tool, true
	m.Variables, m.SavedPlan, m.Gaps = nil, "", nil
	providers := slices.Clone(d.snapshot.Providers)
	for i, p := range providers {
		build := d.start.Builds.Of(trial.Product{Provider: p.Addr})
		providers[i].Locked = cmp.Or(build.Version, build.Pinned)
	}
	m.SetProviders(providers)
	m.DropUnusedEnvironment()
	return m.SetPaths(paths)
}

// secrets gives a placeholder to each known secret that the draft holds.
func (d *draft) secrets(ctx context.Context) (har.Secrets, error) {
	known, err := d.lab.SensitiveValues(ctx, trial.Trial{Builds: d.start.Builds, Timeout: probe.FirstTimeout})
	if err != nil {
		return nil, err
	}
	known = slices.Concat(known, d.lab.Snapshot.Secrets(), d.snapshot.Secrets())
	for _, name := range d.manifest.VarFiles {
		withheld, err := shareable.ValuesIn(filepath.Join(d.top, name))
		if err != nil {
			return nil, err
		}
		known = append(known, withheld...)
	}
	err = d.eachCall(func(c har.Call) error {
		known = append(known, shareable.SecretsIn(c)...)
		return nil
	})
	if err != nil {
		return nil, err
	}

	search := shareable.NewSearch(shareable.Placeholders(known))
	search.Add(strings.Join(slices.Concat(d.manifest.Options, slices.Collect(maps.Values(d.manifest.Settings))), "\n"))
	err = errors.Join(search.AddFiles(d.top), d.eachCall(func(c har.Call) error { search.AddCall(c); return nil }))
	return search.Found(), err
}

// pack writes the draft as a recording, with placeholders for the given secrets.
func (d *draft) pack(out string, secrets har.Secrets) error {
	top, err := d.lab.Scratch("files")
	if err != nil {
		return err
	}
	replacer, m := secrets.Replacer(), d.manifest
	if err := errors.Join(os.CopyFS(top, os.DirFS(d.top)), shareable.ReplaceInFiles(top, replacer)); err != nil {
		return err
	}
	m.Options, m.Settings = slices.Clone(m.Options), maps.Clone(m.Settings)
	for i, option := range m.Options {
		m.Options[i] = replacer.Replace(option)
	}
	for name, value := range m.Settings {
		m.Settings[name] = replacer.Replace(value)
	}
	return recording.Write(out, recording.Contents{
		Manifest: m, Tree: recording.Tree{Top: top, State: lab.LocalState(filepath.Join(top, m.Dir), m.Workspace)},
		Calls: func(w *har.Writer) error {
			return d.eachCall(func(c har.Call) error { return w.Add(c.Replace(replacer)) })
		},
	})
}
