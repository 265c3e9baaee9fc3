package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/builds/module"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/command/session"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/lab"
	"github.com/tfbisect/tfbisect/internal/lab/source/terragrunt"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

// A workshop plans any set of builds. Among those, the modules and the code say which configuration it is.
// It is configs in production.
type workshop interface {
	probe.Lab
	// conflicts returns what would make init refuse a set.
	conflicts(ctx context.Context, builds trial.Builds) ([]conflict, error)
	// leaveOut returns a set whose code also lacks what some errors point at, and the addresses of the blocks
	// that are gone with that. It returns nil if there is no such thing in the user's own files.
	leaveOut(builds trial.Builds, errors []symptom.Symptom) (_ trial.Builds, gone []string)
	// hasCodeOfBase reports whether a set's configuration differs from the base's in nothing but the versions it asks for.
	hasCodeOfBase(ctx context.Context, builds trial.Builds) bool
	// plans counts those that have begun, controls and second tries included.
	plans() int
}

// A conflict is a downloaded module's requirement that a build does not meet.
type conflict struct {
	// module is the dependency that brings the requirement, if one does. required is a provider or the CLI.
	module, required trial.Product
	limits           version.Constraints
	why              string
}

// code stands among the builds of a set whose files are not the work tree's. No module has such an address.
var code = trial.Product{Module: "(code)"}

// configs turns a set of builds into a configuration, and has the lab run that.
type configs struct {
	probe.Lab
	lab     *lab.Lab
	command trial.Command
	work    side
	modules []movable
	base    side
	held    []*release.Build

	begun atomic.Int64
	mu    sync.Mutex
	// omissions are the edits behind each build of code, and made the configurations by their modules and code.
	omissions map[string][]tflang.Edit
	made      map[string]*workspace.Snapshot
	// units are those that were laid out from another source than the work tree's.
	units map[*workspace.Snapshot]*terragrunt.Unit
}

// A movable is a module dependency, with what its calls took on the old side.
type movable struct {
	dependency
	former module.Target
}

func newConfigs(s session.Session) *configs {
	return &configs{
		Lab: s.Lab, lab: s.Lab, command: s.Spec.Command,
		omissions: map[string][]tflang.Edit{}, made: map[string]*workspace.Snapshot{},
		units: map[*workspace.Snapshot]*terragrunt.Unit{},
	}
}

func (c *configs) close() {
	for _, build := range c.held {
		build.Release()
	}
}

// hold returns the executable of a release, which lasts until close.
func (c *configs) hold(ctx context.Context, build trial.Build) (string, error) {
	installed, err := c.lab.Catalog.Install(ctx, build.Product.Provider, build.Version)
	if err != nil {
		return "", err
	}
	c.held = append(c.held, installed)
	return installed.Path, nil
}

func (c *configs) addModule(d dependency, former module.Target) {
	c.modules = append(c.modules, movable{d, former})
}

// addBase returns the set that is a base commit as it is.
func (c *configs) addBase(base side, cli trial.Build) trial.Builds {
	c.base = base
	builds := trial.Builds{cli}
	for _, p := range base.providers {
		builds = append(builds, p.Own())
	}
	return append(builds, trial.Build{Product: code, Name: base.commit})
}

func (c *configs) plans() int { return int(c.begun.Load()) }

// Run implements trial.Runner. Every trial runs all phases of the command and reads its
// changes, so that one without targets serves whichever comparison finds it in the ledger.
func (c *configs) Run(ctx context.Context, t trial.Trial) (trial.Result, error) {
	builds := t.Builds
	conflicts, err := c.conflicts(ctx, builds)
	if err != nil {
		return trial.Result{}, err
	}
	if len(conflicts) > 0 {
		return trial.Result{Skipped: new(refusal(conflicts[0]))}, nil
	}
	t.Config, err = c.snapshotOf(ctx, builds)
	if errors.Is(err, release.ErrNoBuild) {
		return trial.Result{Skipped: new(trial.Untestable(trial.NoBuild, err.Error()))}, nil
	}
	if err != nil {
		return trial.Result{}, err
	}
	t.Builds = c.executablesOf(builds, t.Config)
	targets := t.Command.Targets
	t.Command = c.command
	t.Command.Targets = targets
	t.ReadChanges = c.command.Plans()
	t.Reading = trial.WithValues
	c.begun.Add(1)
	return c.lab.Run(ctx, t)
}

func (c *configs) hasCodeOfBase(ctx context.Context, builds trial.Builds) bool {
	snapshot, err := c.snapshotOf(ctx, builds)
	return err == nil && snapshot.SameCode(c.base.snapshot)
}

func refusal(c conflict) trial.Verdict {
	return trial.Untestable(trial.NoBuild, "init would refuse it, as "+c.why)
}

// executablesOf returns the CLI and the providers of a set, and the base's build of any that only its modules need.
func (c *configs) executablesOf(builds trial.Builds, snapshot *workspace.Snapshot) trial.Builds {
	executables := slices.DeleteFunc(slices.Clone(builds), func(b trial.Build) bool { return b.Product.Module != "" })
	for _, used := range snapshot.Providers {
		if p, found := c.base.provider(used.Addr); found && executables.Of(p.Product).Product != p.Product {
			executables = append(executables, p.Own())
		}
	}
	return executables
}

// snapshotOf returns the configuration of a set. Its errors are those of lab.Edited.
func (c *configs) snapshotOf(ctx context.Context, builds trial.Builds) (*workspace.Snapshot, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := builds.Of(code).Name
	if name != "" && name == c.base.commit {
		return c.base.snapshot, nil
	}
	edits := slices.Clone(c.omissions[name])
	source := ""
	for _, m := range c.modules {
		build := builds.Of(m.Product)
		name += " " + build.String()
		for _, call := range m.calls {
			switch target := m.targetOf(call, build); {
			case target == call.Target():
			case call.Address == module.UnitSource:
				source = terragrunt.SourceOf(target)
			default:
				edits = append(edits, call.EditsFor(target)...)
			}
		}
	}
	if len(edits) == 0 && source == "" {
		return c.work.snapshot, nil
	}
	if c.made[name] == nil {
		snapshot, err := c.edited(ctx, source, edits)
		if err != nil {
			return nil, err
		}
		c.made[name] = snapshot
	}
	return c.made[name], nil
}

// edited returns the work tree with some edits, and unless source is "", as a unit that has that source.
func (c *configs) edited(ctx context.Context, source string, edits []tflang.Edit) (*workspace.Snapshot, error) {
	if source == "" {
		return c.lab.Edited(ctx, edits)
	}
	other, err := c.lab.UnitFrom(ctx, source, edits)
	c.units[other.Snapshot] = other.Unit
	return other.Snapshot, err
}

// requirements tells those that came with a unit's downloaded source from the user's own.
func (c *configs) requirements(snapshot *workspace.Snapshot, of trial.Product) []workspace.Requirement {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := snapshot.Requirements(of.Provider)
	if unit := cmp.Or(c.units[snapshot], c.work.unit); unit != nil && snapshot != c.base.snapshot {
		return unit.Editable(all)
	}
	return all
}

func (m movable) targetOf(call module.Call, build trial.Build) module.Target {
	switch {
	case build.String() == m.from.String():
		return m.former
	case build.Version == nil || build.Version.Equal(call.Installed):
		return call.Target()
	}
	return call.At(build.Version)
}

func (c *configs) conflicts(ctx context.Context, builds trial.Builds) (conflicts []conflict, err error) {
	snapshot, err := c.snapshotOf(ctx, builds)
	if errors.Is(err, release.ErrNoBuild) {
		return nil, nil // running it says why
	}
	if err != nil {
		return nil, err
	}
	for _, build := range builds {
		if build.Product.Module != "" || build.Version == nil {
			continue
		}
		for _, r := range c.requirements(snapshot, build.Product) {
			if r.Module == "" || meets(build, r.Constraints) {
				continue
			}
			name := cmp.Or(build.Product.Provider.Type, "the CLI's version")
			conflicts = append(conflicts, conflict{
				module: c.dependencyAt(r.Module), required: build.Product, limits: r.Constraints,
				why: fmt.Sprintf("%s requires %s %s", r.Module, name, r.Constraints),
			})
		}
	}
	return conflicts, nil
}

// meets judges a prerelease by the release that it leads to, as it would fail any plain range.
func meets(build trial.Build, limits version.Constraints) bool {
	return limits.Check(build.Version) || limits.Check(build.Version.Core())
}

// dependencyAt returns the module that is, or calls, the one at an address. It returns code if none of them does.
func (c *configs) dependencyAt(address string) trial.Product {
	for _, m := range c.modules {
		if slices.ContainsFunc(m.calls, func(call module.Call) bool {
			return strings.HasPrefix(address+".", call.Address+".")
		}) {
			return m.Product
		}
	}
	if address != module.UnitSource && c.work.unit != nil && !c.work.unit.Source.IsLocal() {
		return c.dependencyAt(module.UnitSource)
	}
	return code
}

func (c *configs) leaveOut(builds trial.Builds, errors []symptom.Symptom) (_ trial.Builds, gone []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edits := slices.Clone(c.omissions[builds.Of(code).Name])
	before := len(edits)
	for _, s := range errors {
		for _, at := range s.Locations {
			edit, wholeBlock, can := omission(c.work.own.Files[at.File], at.Line)
			if !can || slices.Contains(edits, edit) {
				continue
			}
			edits = append(edits, edit)
			if wholeBlock != "" {
				gone = append(gone, wholeBlock)
			}
		}
	}
	if len(edits) == before {
		return nil, nil
	}
	var places []string
	for _, e := range edits {
		places = append(places, e.Range.String())
	}
	build := trial.Build{Product: code, Name: digestOf(strings.Join(places, "\n"))}
	c.omissions[build.Name] = edits
	builds = slices.DeleteFunc(slices.Clone(builds), func(b trial.Build) bool { return b.Product == code })
	return append(builds, build), gone
}
