package roots

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/builds/versions"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/workspace"
)

// A reach is all in the repository that a root may take a dependency from.
type reach struct {
	// dirs are its modules, by the paths that lead to them and by their real ones.
	dirs map[string]bool
	// files are those of its modules, and whatever its Terragrunt files name. The latter are also in named.
	files, named map[string]bool
	// computed is set if it works out a version, and open if it may use modules that are not among dirs.
	computed, open bool
}

func (t *tree) reachOf(dir string) *reach {
	r := &reach{dirs: map[string]bool{}, files: map[string]bool{}, named: map[string]bool{}}
	t.addModule(r, dir)
	if isTerragrunt(dir) {
		t.addUnit(r, dir)
	}
	return r
}

func (t *tree) addModule(r *reach, path string) {
	dir := realPath(path)
	seen := r.dirs[dir]
	r.dirs[path] = true
	r.dirs[dir] = true
	if seen {
		return
	}
	m := t.module(dir)
	r.computed = r.computed || m.computed || m.unreadable
	r.open = r.open || r.computed
	for _, file := range m.files {
		r.files[file] = true
	}
	for _, call := range m.calls {
		t.addModule(r, call)
	}
}

// mayHaveChanged is the choice of roots.
func (t *tree) mayHaveChanged(root string, r *reach) bool {
	if r.computed && t.dataChanged || r.open && t.anyRaised || t.cliMayHaveChanged(root, false) ||
		t.cliMayHaveChanged(root, true) {
		return true
	}
	matters := func(path string) bool {
		_, changed := t.textsOf(path)
		return changed && (r.computed || t.namesOtherVersions(path))
	}
	for dir := range r.dirs {
		if t.movedAbove(dir) {
			return true
		}
		for name := range t.changes[dir] { // which has the deleted files too
			if isModuleFile(name) && matters(filepath.Join(dir, name)) {
				return true
			}
		}
	}
	for path := range r.files {
		isOwn := path == filepath.Join(root, unitName)
		if matters(path) && (!isOwn || r.computed || t.differsBeyondInputs(path)) {
			return true
		}
		if r.named[path] && t.movedAbove(filepath.Dir(path)) {
			return true
		}
	}
	return false
}

func (t *tree) cliFileOf(root string) string {
	above := len(steps(root)) - len(steps(t.top))
	tofu := workspace.UsesTofu(root)
	file := cmp.Or(versions.CLIFile(root, above, tofu), versions.CLIFile(root, above, !tofu))
	if file == nil {
		return ""
	}
	return realPath(filepath.Join(root, filepath.FromSlash(file.Path)))
}

// cliMayHaveChanged looks at the version files from a root upwards, until one names a CLI's version.
func (t *tree) cliMayHaveChanged(root string, tofu bool) bool {
	for dir := root; len(dir) >= len(t.top); dir = filepath.Dir(dir) {
		for _, name := range versions.CLIFileNames {
			path := filepath.Join(dir, name)
			text, _ := tflang.ReadText(path) // most directories have none
			now, line := versions.VersionIn(name, string(text), tofu)
			old, _ := t.textsOf(path)
			if target := realPath(path); line > 0 && target != path {
				if _, changed := t.textsOf(target); changed {
					return true
				}
			}
			if slices.ContainsFunc(old, func(text []byte) bool {
				before, _ := versions.VersionIn(name, string(text), tofu)
				return before != now
			}) {
				return true
			}
			if line > 0 {
				return false
			}
		}
		if dir == t.top {
			break
		}
	}
	return false
}
