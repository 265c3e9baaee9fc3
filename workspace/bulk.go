package workspace

import (
	"context"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/mention"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/environ"
)

const (
	// A module's directory with fewer than manyFiles files is always copied whole.
	manyFiles = 1000
	// In a larger one, a directory with bulkyFiles files is copied only if a run may read it.
	bulkyFiles = 100
)

// A sizedEntry is a file or directory in a module's directory, with the files it holds, counted up to manyFiles.
type sizedEntry struct {
	name  string
	files int
}

// bulkyNames picks the entries of a module's directory that are worth leaving out if nothing reads them.
func bulkyNames(entries []sizedEntry) []string {
	var bulky, small []string
	total := 0
	inSmall := 0
	for _, e := range entries {
		total += e.files
		switch {
		case e.files >= bulkyFiles:
			bulky = append(bulky, e.name)
		case !isAlwaysCopied(e.name):
			small = append(small, e.name)
			inSmall = inSmall + e.files
		}
	}
	switch {
	case total < manyFiles:
		return nil
	case inSmall >= manyFiles:
		return append(bulky, small...)
	}
	return bulky
}

// isAlwaysCopied reports whether Terraform or a tool around it may read an entry that nothing names.
func isAlwaysCopied(name string) bool {
	return tflang.IsConfigFile(name) || tflang.IsAutoVarFile(name) || strings.HasPrefix(name, ".")
}

// countFiles counts the entries that a copy of path would have, but stops at manyFiles. It follows no link.
func (t *tree) countFiles(path string) int {
	n := 0
	_ = filepath.WalkDir(path, func(path string, d fs.DirEntry, err error) error {
		switch {
		case n >= manyFiles:
			return filepath.SkipAll
		case err == nil && !skipped(d.Name()) && !t.omit[path]:
			n++
		case err == nil && d.IsDir():
			return filepath.SkipDir
		}
		return nil
	})
	return n
}

// holdBack keeps the bulky entries of the modules' directories out of the copy until addHeld has judged them.
func (t *tree) holdBack(modules []*module) {
	for _, m := range modules {
		var entries []sizedEntry
		for _, name := range listNames(m.dir) {
			if n := t.countFiles(filepath.Join(m.dir, name)); n > 0 {
				entries = append(entries, sizedEntry{name, n})
			}
		}
		for _, name := range bulkyNames(entries) {
			path := filepath.Join(m.dir, name)
			t.held = append(t.held, path)
			t.omit[path] = true
		}
	}
}

// addHeld copies those of the held entries that a run may read, and leaves the others in t.held.
// state is the copy of the state, whose resources may name files that the configuration no longer does.
func (t *tree) addHeld(
	ctx context.Context, r *mention.Reach, modules []*module, state string, env environ.Overlay,
) error {
	var dirs []string
	for _, m := range modules {
		dirs = append(dirs, m.dir)
	}
	var names []string
	for _, path := range t.held {
		names = append(names, filepath.Base(path))
	}
	if len(names) > 0 && disk.Exists(state) {
		if err := withFile(state, func(f io.Reader) error { return r.AddStreamed(f, names) }); err != nil {
			return err
		}
	}
	for _, value := range env.All() { // providers take paths from it, such as KUBECONFIG
		for _, path := range filepath.SplitList(value) {
			if first, _, _ := strings.Cut(filepath.ToSlash(filepath.Clean(path)), "/"); !filepath.IsAbs(path) {
				r.AddText(first)
			}
		}
	}
	for before := 0; len(t.held) > 0 && len(t.held) != before; {
		before = len(t.held)
		if !r.AnyFile && !r.Programs {
			r.AddNamedFiles(t.dataFiles(), dirs)
		}
		var still []string
		for _, path := range t.held {
			if !r.MayRead(filepath.Base(path)) && !withinAny(t.whole, path) {
				still = append(still, path)
			} else if err := t.add(path); err != nil {
				return err
			}
		}
		t.held = still
	}
	return t.flush(ctx)
}

// dataFiles lists the user's files in the copy that are not configuration.
func (t *tree) dataFiles() []string {
	return slices.DeleteFunc(slices.Clone(t.regular), func(path string) bool {
		return tflang.IsConfigFile(filepath.Base(path))
	})
}

// reachOf gathers what the modules, the variables and the scripts give away.
func (c *Config) reachOf(root *call) *mention.Reach {
	r := &mention.Reach{Programs: len(c.opts.Scripts) > 0}
	for _, n := range root.all() {
		own := n.mod.Reach
		if n.isDownloaded() { // its path.module is in a package, which is copied whole
			own.AnyFile = own.AnyFile && n.mod.UsesRoot
		}
		r.Merge(own)
		if slices.Contains(n.mod.localNames(), "git") { // a provider that reads repositories
			r.AddText(gitDirName)
		}
		if n.isLocal() {
			r.AddText(n.source)
		}
	}
	for _, value := range c.values {
		r.AddValue(value)
	}
	r.AddText(c.Workspace + " " + strings.Join(c.opts.Scripts, " "))
	return r
}
