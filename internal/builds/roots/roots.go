// Package roots finds the root modules and Terragrunt units of a repository, and tells those whose dependencies
// cannot have changed from the rest. It reads only text and git, so it needs no state, credentials or download.
// What it cannot read or work out counts as changed.
package roots

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// A Root is a root module, a Terragrunt unit, or a stack that generates units.
type Root struct {
	// Dir is absolute, and Name is its path from the surveyed directory, with slashes.
	Dir, Name string
	// Generates is set for a directory with a terragrunt.stack.hcl.
	Generates bool
	// MayHaveChanged is false only if it takes the dependencies that it took at the base, or if it is new.
	MayHaveChanged bool
	// IsNew is set if the base has no configuration there, so that there is nothing to compare.
	IsNew bool

	reach *reach
	// cliFile is the real path of the file that names Terraform's version, if any does.
	cliFile string
}

// Uses reports whether a root reads a file, given by its real path.
func (r Root) Uses(file string) bool { return r.reach.files[file] || r.cliFile == file }

// A Survey is what lies in and below a directory.
type Survey struct {
	// Roots are sorted by name. Outside are the repository's other roots, which may use the same files.
	Roots, Outside []Root
	// Unused names the modules whose dependencies may have changed, and which nothing calls.
	Unused []string
}

// ErrNoBranch means that the work tree changes no dependency, and that what the commits change is not known.
var ErrNoBranch = errors.New("no default branch was found: name this branch's base with --from")

// Find surveys a directory. from is the base's git ref, or "" for both the merge base and HEAD.
func Find(ctx context.Context, dir, from string) (s Survey, err error) {
	t, err := readTree(ctx, dir, from)
	if err != nil {
		return s, err
	}
	reaches := map[string]*reach{}
	called := map[string]bool{}
	for _, dir := range t.configDirs() {
		if ctx.Err() != nil {
			return s, ctx.Err()
		}
		reaches[dir] = t.reachOf(dir)
		for other := range reaches[dir].dirs {
			called[other] = called[other] || other != dir
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(reaches)) {
		name, _ := filepath.Rel(t.dir, dir)
		r := reaches[dir]
		root := Root{Dir: dir, Name: filepath.ToSlash(name), reach: r, cliFile: t.cliFileOf(dir)}
		isRoot := t.signsOf(dir, called[dir]).isRoot()
		if !filepath.IsLocal(name) {
			if isRoot {
				s.Outside = append(s.Outside, root)
			}
			continue
		}
		root.IsNew = t.isNew(dir)
		root.MayHaveChanged = !root.IsNew && t.mayHaveChanged(dir, r)
		root.Generates = disk.Exists(filepath.Join(dir, stackFile))
		switch {
		case isRoot:
			s.Roots = append(s.Roots, root)
		case root.MayHaveChanged && !called[dir] && !isTerragrunt(dir):
			s.Unused = append(s.Unused, root.Name)
		}
	}
	if t.lacksBranch && !slices.ContainsFunc(s.Roots, func(r Root) bool { return r.MayHaveChanged }) {
		return Survey{}, ErrNoBranch
	}
	return s, nil
}

// IsOne reports whether a directory is a root itself, rather than only the place of those below it.
func IsOne(dir string) bool {
	switch {
	case readModule(dir).declares:
		return true
	case disk.Exists(unitFileIn(dir)):
		return !isParent(dir, readUnitFile(unitFileIn(dir)))
	}
	return !disk.Exists(filepath.Join(dir, stackFile)) && !HasAnyBelow(dir)
}

// signs are what tells a root from a module that is only there to be called, or a file to be included.
type signs struct {
	// terragrunt is set if it has Terragrunt's file, and parent if that is only there to be included.
	terragrunt, parent bool
	// called is set if another configuration calls it or has it for its source.
	called bool
	// declares is set if it has more than settings, such as a resource.
	declares bool
	// kept is set if it has a state, a case file or a backend with settings.
	kept bool
	// runnable is set if it has a lock file or configures a provider.
	runnable bool
	// library is set below a directory that is named modules.
	library bool
}

func (s signs) isRoot() bool {
	switch {
	case s.terragrunt:
		return !s.parent
	case s.kept:
		return true
	}
	return !s.called && s.declares && (s.runnable || !s.library)
}

func (t *tree) signsOf(dir string, called bool) signs {
	has := func(name string) bool { return disk.Exists(filepath.Join(dir, name)) }
	m := t.module(dir)
	name, _ := filepath.Rel(t.top, dir)
	s := signs{
		terragrunt: isTerragrunt(dir), called: called, declares: m.declares,
		kept:     m.hasBackend || has("terraform.tfstate") || has("terraform.tfstate.d") || has("tfbisect.hcl"),
		runnable: m.hasProvider || has(tflang.LockFileName),
		library:  slices.Contains(strings.Split(filepath.ToSlash(name), "/"), "modules"),
	}
	if s.terragrunt {
		s.parent = t.templates[dir] || !m.declares && !has(stackFile) && isParent(dir, t.unitFile(unitFileIn(dir)))
	}
	return s
}
