package roots

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// A module is what matters here of one directory's Terraform files.
type module struct {
	// files are its own paths and those that they are links to. calls are the directories of its local modules.
	files, calls []string
	// computed is set if a source or a version is no literal, and unreadable if a file is at fault.
	computed, unreadable              bool
	declares, hasBackend, hasProvider bool
}

func (t *tree) module(dir string) *module {
	if t.modules[dir] == nil {
		t.modules[dir] = readModule(dir)
	}
	return t.modules[dir]
}

func readModule(dir string) *module {
	parsed, err := tflang.ReadModule(dir, tflang.ReadOptions{Dialect: tflang.Either})
	m := &module{unreadable: err != nil, hasProvider: len(parsed.Blocks("provider")) > 0}
	m.declares = err != nil || len(parsed.Blocks("resource", "data", "ephemeral", "module", "output", "import")) > 0
	entries, _ := os.ReadDir(dir) // which ReadModule has reported
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if isModuleFile(entry.Name()) {
			m.files = append(m.files, path)
			if entry.Type()&os.ModeSymlink != 0 {
				m.files = append(m.files, realPath(path))
			}
		}
	}
	for _, b := range parsed.Settings("backend", "cloud") {
		m.hasBackend = m.hasBackend || b.Type == "cloud" || len(b.Attributes()) > 0
	}
	for _, b := range parsed.Blocks("module") {
		if path, isLocal := tflang.LocalSource(b.Text("source")); isLocal {
			m.calls = append(m.calls, filepath.Join(dir, path))
		}
	}
	_, m.computed = versionsIn(parsed)
	return m
}

// versionsIn lists all that a module, or a lock file, says of sources and versions.
func versionsIn(m *tflang.Module) (said []string, computed bool) {
	add := func(b *tflang.Block, name string, expr hcl.Expression) {
		if expr == nil {
			return
		}
		text := string(expr.Range().SliceBytes(b.File.Bytes))
		said = append(said, fmt.Sprint(b.Type, b.Labels, name, "=", text))
		computed = computed || tflang.LiteralText(expr) == "" || tflang.IsJSON(b.File.Name) && len(expr.Variables()) > 0
	}
	for _, b := range m.Blocks("module", "provider", "terraform") {
		attributes := b.Attributes()
		for _, name := range []string{"source", "version", "required_version"} {
			if attribute := attributes[name]; attribute != nil && (name != "source" || b.Type == "module") {
				add(b, name, attribute.Expr)
			}
		}
	}
	for _, b := range m.Settings("required_providers") {
		attributes := b.Attributes()
		for _, name := range slices.Sorted(maps.Keys(attributes)) {
			entry := tflang.ReadProviderEntry(attributes[name].Expr)
			add(b, name+".source", entry.Source)
			add(b, name+".version", entry.Version)
		}
	}
	slices.Sort(said)
	return said, computed
}

// namesOtherVersions reports whether a Terraform file or a lock file differs from a base's in a source or a version.
func (t *tree) namesOtherVersions(path string) bool {
	old, changed := t.textsOf(path)
	if known, asked := t.raised[path]; asked || !changed {
		return known
	}
	read := func(text []byte) ([]string, error) {
		if len(text) == 0 {
			return nil, nil
		}
		m, err := tflang.ReadModule(t.top, tflang.ReadOptions{
			Only: []string{filepath.Base(path)}, Edited: map[string][]byte{filepath.Join(t.top, filepath.Base(path)): text},
		})
		said, _ := versionsIn(m)
		return said, err
	}
	text, _ := tflang.ReadText(path) // it may have been deleted
	now, fault := read(text)
	t.raised[path] = !isModuleFile(filepath.Base(path)) || slices.ContainsFunc(old, func(text []byte) bool {
		before, err := read(text)
		return fault != nil || err != nil || !slices.Equal(before, now)
	})
	return t.raised[path]
}
