package roots

import (
	"context"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/builds/versions"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// A tree is a repository's work tree, with what has changed in it. All paths are absolute.
type tree struct {
	top, dir string
	// files are those that git tracks or would add.
	files []string
	// changes has the texts that each changed file had, by its directory and then its name.
	changes map[string]map[string][][]byte
	// existed has the directories that had a configuration at a base.
	existed map[string]bool
	// dataChanged is set if a file has changed that may give a variable or a local its value, and
	// anyRaised if any module names other versions.
	dataChanged, anyRaised bool
	lacksBranch            bool

	modules   map[string]*module
	unitFiles map[string]*unitFile
	endings   map[string][]string
	raised    map[string]bool
	// templates are the directories that stacks copy their units from.
	templates map[string]bool
}

func readTree(ctx context.Context, dir, from string) (*tree, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	dir = realPath(dir)
	repo, err := versions.OpenRepository(ctx, dir)
	if err != nil {
		return nil, err
	}
	t := &tree{
		top: repo.Top(), dir: dir, changes: map[string]map[string][][]byte{}, existed: map[string]bool{},
		modules: map[string]*module{}, unitFiles: map[string]*unitFile{}, endings: map[string][]string{},
		raised: map[string]bool{}, templates: map[string]bool{},
	}
	if t.files, err = repo.Files(ctx); err != nil {
		return nil, err
	}
	bases, hasBranch, err := repo.Bases(ctx, from)
	if err != nil {
		return nil, err
	}
	t.lacksBranch = !hasBranch
	for i, commit := range bases {
		if err := t.compareWith(ctx, repo, commit, i == 0); err != nil {
			return nil, err
		}
	}
	for dir, names := range t.changes {
		for name := range names {
			t.dataChanged = t.dataChanged || !isModuleFile(name) && filepath.Ext(name) != ".md"
			t.anyRaised = t.anyRaised || tflang.IsConfigFile(name) && t.namesOtherVersions(filepath.Join(dir, name))
		}
	}
	return t, nil
}

// compareWith adds what has changed since a base. A later base than the first is
// the base of a root only if the work tree has changed some file of versions since.
func (t *tree) compareWith(ctx context.Context, repo versions.Repository, commit string, isFirst bool) error {
	changes, err := repo.Changes(ctx, commit, isRead)
	if err != nil {
		return err
	}
	mayBeBase := isFirst
	for path, text := range changes {
		dir := filepath.Dir(path)
		name := filepath.Base(path)
		if t.changes[dir] == nil {
			t.changes[dir] = map[string][][]byte{}
		}
		t.changes[dir][name] = append(t.changes[dir][name], text)
		mayBeBase = mayBeBase || isRead(name) || filepath.Ext(name) == ".hcl"
	}
	if !mayBeBase {
		return nil
	}
	files, err := repo.FilesAt(ctx, commit)
	for _, path := range files {
		if isConfiguration(filepath.Base(path)) {
			t.existed[filepath.Dir(path)] = true
		}
	}
	return err
}

// isNew reports whether a directory had no configuration at any base.
func (t *tree) isNew(dir string) bool { return !t.existed[dir] && !t.movedAbove(dir) }

// isModuleFile reports whether a file counts only for the module in whose directory it is.
func isModuleFile(name string) bool { return tflang.IsConfigFile(name) || name == tflang.LockFileName }

// isRead reports whether the old text of a file is needed in order to tell if its change matters.
func isRead(name string) bool {
	return isModuleFile(name) || name == unitName || slices.Contains(versions.CLIFileNames, name)
}

// configDirs lists the directories with a configuration, in the whole repository.
func (t *tree) configDirs() []string {
	dirs := map[string]bool{t.dir: isTerragrunt(t.dir) || t.module(t.dir).declares}
	for _, path := range t.files {
		name, _ := filepath.Rel(t.top, path)
		if isConfiguration(filepath.Base(path)) && !slices.ContainsFunc(steps(name), isFetched) && disk.Exists(path) {
			dirs[filepath.Dir(path)] = true
		}
	}
	maps.DeleteFunc(dirs, func(_ string, has bool) bool { return !has })
	return slices.Collect(maps.Keys(dirs))
}

func steps(path string) []string { return strings.Split(filepath.ToSlash(path), "/") }

func isConfiguration(name string) bool {
	return tflang.IsConfigFile(name) || name == unitName || name == unitName+".json" || name == stackFile
}

// isFetched reports whether a directory of this name holds only copies that some program has made.
func isFetched(name string) bool {
	return slices.Contains([]string{".git", ".terraform", ".terragrunt-cache", "node_modules"}, name)
}

// HasAnyBelow reports whether any directory below dir has a configuration.
func HasAnyBelow(dir string) bool {
	return anyBelow(dir, func(path string) bool { return isConfiguration(filepath.Base(path)) })
}

// anyBelow reports whether any file in the directories below dir fits. It looks below no unit.
func anyBelow(dir string, fits func(path string) bool) (found bool) {
	dir = realPath(dir)
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error { // what is unreadable has none
		switch parent := filepath.Dir(path); {
		case entry == nil || path == dir:
		case entry.IsDir() && (isFetched(entry.Name()) || parent != dir && isTerragrunt(parent)):
			return fs.SkipDir
		case parent != dir && fits(path):
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// realPath resolves symbolic links, in a path that exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func (t *tree) textsOf(path string) (old [][]byte, changed bool) {
	old, changed = t.changes[filepath.Dir(path)][filepath.Base(path)]
	return old, changed
}

// movedAbove reports whether a directory is, or lies in, a submodule or a link that has changed.
func (t *tree) movedAbove(dir string) bool {
	for ; len(dir) > len(t.top); dir = filepath.Dir(dir) {
		if _, changed := t.textsOf(dir); changed {
			return true
		}
	}
	return false
}
