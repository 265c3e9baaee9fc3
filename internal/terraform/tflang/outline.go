package tflang

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// An Outline is what the files of one module declare, as far as that shows without evaluating anything.
type Outline struct {
	// Files are the base names of its configuration files, without the override files.
	Files []string
	// Sources holds what required_providers gives for each local name, or "" where it gives no source.
	Sources map[string]string
	// Providers are the local names that it declares, or that its blocks and function calls use, sorted.
	Providers []string
	// WithFunctions are those whose functions it calls, which Terraform allows only if they are declared.
	WithFunctions []string
	// Calls are the sources of the modules that it calls.
	Calls []string
	// Clashes is set if two files declare the same thing, which Terraform refuses.
	Clashes bool
	// RunsCommands is set if it has a provisioner or an action, which only an apply runs.
	RunsCommands bool
}

var providerFunction = lazyregexp.New(`\bprovider::([\w-]+)::\w+\s*\(`)

// ReadOutline reads the module in dir, or if any are named, only those of its files.
func ReadOutline(dir string, only ...string) (Outline, error) {
	m, err := ReadModule(dir, ReadOptions{Dialect: Either, Only: only})
	if err != nil {
		return Outline{}, err
	}
	o := Outline{Sources: map[string]string{}, Clashes: m.clashes()}
	for name, required := range m.RequiredProviders() {
		o.Providers = append(o.Providers, name)
		o.Sources[name] = LiteralText(required.Source)
	}
	for _, b := range m.Blocks() {
		o.add(b)
	}
	for _, file := range m.Files {
		for _, call := range providerFunction.FindAllSubmatch(file.Bytes, -1) {
			o.WithFunctions = append(o.WithFunctions, string(call[1]))
		}
		if !file.Override {
			o.Files = append(o.Files, file.Name)
		}
	}
	o.Providers = slices.Concat(o.Providers, o.WithFunctions)
	slices.Sort(o.Providers)
	o.Providers = slices.Compact(o.Providers)
	return o, nil
}

func (o *Outline) add(b *Block) {
	o.RunsCommands = o.RunsCommands || b.Type == "action" || len(b.Nested(map[string]int{"provisioner": 1})) > 0
	switch b.Type {
	case "provider":
		o.Providers = append(o.Providers, b.Labels[0])
	case "module":
		o.Calls = append(o.Calls, b.Text("source"))
	case "resource", "data", "ephemeral", "action":
		o.Providers = append(o.Providers, ImpliedProvider(b.Labels[0]))
	}
}

// clashes reports whether two files declare something that a module may declare only once.
func (m *Module) clashes() bool {
	declaredIn := map[string]*File{}
	for _, b := range slices.Concat(m.Blocks(), m.Settings("required_providers")) {
		if b.File.Override || len(b.Labels) == 0 && b.Type != "required_providers" {
			continue
		}
		key := b.Type + "." + strings.Join(b.Labels, ".")
		if b.Type == "provider" {
			key += "." + b.Text("alias")
		}
		if other := declaredIn[key]; other != nil && other != b.File {
			return true
		}
		declaredIn[key] = b.File
	}
	return false
}

// MayRunCommands reports whether applying the module in dir may run a provisioner or an action. It says yes
// if it cannot tell, as for a module that has to be downloaded.
func MayRunCommands(dir string) bool {
	seen := map[string]bool{}
	for pending := []string{dir}; len(pending) > 0; pending = pending[1:] {
		dir, err := filepath.EvalSymlinks(pending[0])
		if err != nil {
			return true
		}
		if seen[dir] {
			continue
		}
		seen[dir] = true
		o, err := ReadOutline(dir)
		if err != nil || o.RunsCommands || len(o.Files) == 0 {
			return true
		}
		for _, source := range o.Calls {
			path, local := LocalSource(source)
			if !local {
				return true
			}
			pending = append(pending, filepath.Join(dir, filepath.FromSlash(path)))
		}
	}
	return false
}
