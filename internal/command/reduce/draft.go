package reduce

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/command/reduce/shareable"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
	"github.com/tfbisect/tfbisect/internal/terraform/protodata"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

// A draft is a reduced recording that still has its real values.
type draft struct {
	oracle
	top      string // the example's files, with the withheld variables
	snapshot *workspace.Snapshot
	manifest recording.Manifest
	// first is its run on the start release, and edges those on the releases that bound the failure.
	first probe.Run
	edges []edge
	// passed is what the providers got and returned in the first.
	passed []protodata.Object
	// doubt says why its range may not be that of the whole recording.
	doubt error
}

// newDraft runs the example in top once more, to learn which calls it plays.
func (o oracle) newDraft(ctx context.Context, r *Result, top string) (_ *draft, err error) {
	d := &draft{oracle: o, top: top, manifest: o.Lab.Input.Seal.Manifest}
	if o.Spec.Origin.Recorded == nil { // a report may name another command and CLI, or none
		d.manifest.Command = o.Spec.Terraform().Name
		d.manifest.Options = o.Spec.Terraform().Args()
		d.manifest.CLI = recording.CLI{Tofu: d.Lab.CLI.Tofu, Version: d.Lab.CLI.Version.String()}
	}
	paths := &workspace.Sandbox{Root: top, Dir: filepath.Join(top, r.Root)}
	input := workspace.Options{Dir: paths.Dir}
	if len(r.VarFiles) > 0 { // an example has one at most
		file := filepath.Join(top, filepath.FromSlash(shareable.SecretVariables))
		err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), disk.CopyFile(r.VarFiles[0], file, 0o600))
		if err != nil {
			return nil, err
		}
		paths.VarFiles = []string{file}
		input.Vars = []workspace.Var{{File: file}}
	}
	if d.snapshot, err = d.Lab.SnapshotOf(ctx, input); err != nil { // it goes with the lab
		return nil, err
	}
	request := d.request(false)
	request.Config = d.snapshot
	watched := d.Prober
	watched.Watch = func(o protodata.Object) { d.passed = append(d.passed, o) }
	runs, err := watched.Until(ctx, request, d.evidence.Repeats, d.shows)
	if err != nil {
		return nil, err
	}
	d.first = runs[len(runs)-1]
	if !d.shows(d.first.Seen) {
		return nil, shareable.ErrUnsteady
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
	m.Options = command.Args()
	m.Tool = d.Info.Tool
	providers := slices.Clone(d.snapshot.Providers)
	for i, p := range providers {
		build := d.start.Builds.Of(trial.Product{Provider: p.Addr})
		providers[i].Locked = cmp.Or(build.Version, build.Pinned)
	}
	m.SetProviders(providers)
	m.DropUnusedEnvironment()
	return m.SetPaths(paths)
}

// survey lists the values in the draft and in the calls that it plays.
func (d *draft) survey(ctx context.Context) (inventory *shareable.Inventory, err error) {
	rec := shareable.Recording{Manifest: d.manifest}
	state := lab.LocalState(filepath.Join(d.top, d.manifest.Dir), d.manifest.Workspace)
	if err := rec.ReadTree(recording.Tree{Top: d.top, State: state}); err != nil {
		return nil, err
	}
	if rec.Calls, err = d.playedCalls(); err != nil {
		return nil, err
	}

	// What the reduction has removed may still be quoted by what is left, so the whole configuration's secrets count.
	start := trial.Trial{Builds: d.start.Builds, Timeout: probe.FirstTimeout}
	marked, err := d.Lab.SensitiveValues(ctx, start, d.passed...)
	if err != nil {
		return nil, err
	}
	facts := shareable.Facts{Secrets: slices.Concat(marked, d.Lab.Snapshot.Secrets(), d.snapshot.Secrets())}
	if d.sought.Kind == failure.Error {
		facts.Error = d.sought.Message
	}
	isGone := func(build trial.Build) bool {
		uses := func(p workspace.Provider) bool { return p.Addr == build.Product.Provider }
		return build.Product != trial.CLI && !slices.ContainsFunc(d.snapshot.Providers, uses)
	}
	builds := slices.DeleteFunc(slices.Clone(d.start.Builds), isGone)
	err = d.Lab.WithExecutables(ctx, builds, func(paths []string) (err error) {
		facts.Executables = paths
		inventory, err = shareable.Survey(ctx, rec, facts)
		return err
	})
	return inventory, err
}

// playedCalls reads those that the start release or a release at an edge has played.
func (d *draft) playedCalls() (calls []har.Call, err error) {
	runs := []probe.Run{d.first}
	for _, e := range d.edges {
		runs = append(runs, e.run)
	}
	played := map[int]bool{}
	for _, run := range runs {
		if use := run.Seen.Replay; use != nil {
			for _, position := range use.Entries {
				played[position] = true
			}
		}
	}
	position := 0
	err = d.Lab.Input.Seal.ReadCalls(func(archive io.Reader) error {
		return har.Read(archive, func(c har.Call) error {
			if played[position] {
				calls = append(calls, c)
			}
			position++
			return nil
		})
	})
	return calls, err
}
