// Package versions reads which versions of its dependencies a configuration names, in the work tree or in a commit.
package versions

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/module"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// Declared is what a configuration's files say of its dependencies.
type Declared struct {
	// Locks is nil if there is no lock file.
	Locks tflang.Locks
	// Required holds the constraints of the user's own modules.
	Required map[tfaddr.Provider]version.Constraints
	Modules  []module.Call
	// CLI is nil if no version file names a release of Terraform.
	CLI *File
	// Empty is set if there is no configuration there at all.
	Empty bool
}

// Equal reports whether two sets of files say the same of every version.
func (n Declared) Equal(other Declared) bool { return slices.Equal(n.lines(), other.lines()) }

func (n Declared) lines() (all []string) {
	for provider := range n.Locks {
		all = append(all, fmt.Sprintln("locked", provider, n.Locks.Version(provider)))
	}
	for provider, constraints := range n.Required {
		all = append(all, fmt.Sprintln("required", provider, constraints))
	}
	for _, call := range n.Modules {
		all = append(all, fmt.Sprintln(call.Address, call.Source, call.Constraint))
	}
	if n.CLI != nil {
		all = append(all, n.CLI.Version.String())
	}
	return slices.Sorted(slices.Values(all))
}

// A File is a place that names Terraform's version.
type File struct {
	Version *version.Version
	Path    string // relative to the root module, with slashes
	Line    int
}

// A Tree holds a configuration's files.
type Tree interface {
	// Dir returns a real directory with the files of one that is given relative to the root module.
	Dir(ctx context.Context, relative string) (string, error)
	// Depth is how many directories above the root module belong to the tree.
	Depth() int
}

// Read reads the root module and the local modules that it calls.
func Read(ctx context.Context, tree Tree, tofu bool) (Declared, error) {
	r := reader{tree: tree, tofu: tofu, seen: map[string]bool{}}
	r.Required = map[tfaddr.Provider]version.Constraints{}
	root, err := tree.Dir(ctx, ".")
	if err != nil {
		return Declared{}, err
	}
	if r.Locks, err = tflang.ReadLocks(filepath.Join(root, tflang.LockFileName)); err != nil {
		return Declared{}, err
	}
	if r.CLI, err = readCLI(ctx, tree); err != nil {
		return Declared{}, err
	}
	err = r.readModule(ctx, ".", "")
	return r.Declared, err
}

type reader struct {
	Declared
	tree Tree
	tofu bool
	// seen holds the directories read. A module that is called twice has its calls counted once,
	// as one edit changes both.
	seen map[string]bool
}

func (r *reader) readModule(ctx context.Context, relative, address string) error {
	if r.seen[relative] {
		return nil
	}
	r.seen[relative] = true
	dir, err := r.tree.Dir(ctx, relative)
	if err != nil {
		return err
	}
	m, err := tflang.ReadModule(dir, tflang.ReadOptions{Dialect: tflang.DialectOf(r.tofu)})
	if err != nil && disk.Exists(dir) {
		return err
	}
	r.Empty = r.Empty || address == "" && len(m.Files) == 0
	r.addRequirements(m.RequiredProviders())
	var errs []error
	for _, declared := range m.Calls() {
		source := declared.Text("source")
		callAddress := tflang.InModule(address, "module."+declared.Name)
		if local, isLocal := tflang.LocalSource(source); isLocal {
			errs = append(errs, r.readModule(ctx, path.Join(relative, local), callAddress))
		} else if source != "" {
			r.Modules = append(r.Modules, remoteCall(declared, relative, callAddress))
		}
	}
	return errors.Join(errs...)
}

// remoteCall places a call at the argument that names its version: version if it has one, and else source.
func remoteCall(declared tflang.Declaration, dir, address string) module.Call {
	name := "version"
	if declared.Attributes[name] == nil {
		name = "source"
	}
	argument := declared.Attributes[name]
	file := declared.FileOf(name)
	return module.Call{
		Name: declared.Name, Address: address, Source: declared.Text("source"), Constraint: declared.Text("version"),
		File: path.Join(dir, file.Name), Line: argument.Range.Start.Line, Text: file.Bytes, Span: argument.Expr.Range(),
	}
}

func (r *reader) addRequirements(entries map[string]tflang.RequiredProvider) {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		provider, err := entries[name].Address(r.tofu)
		if err != nil {
			continue
		}
		if written, err := version.NewConstraint(tflang.LiteralText(entries[name].Version)); err == nil {
			r.Required[provider] = tflang.MergeConstraints(r.Required[provider], tflang.ProviderConstraints(written))
		}
	}
}

// The files by which version managers choose a Terraform.
const (
	terraformVersionFile = ".terraform-version"
	toolVersionsFile     = ".tool-versions"
)

// readCLI finds the nearest version file that speaks of Terraform. It returns nil
// if there is none, or if that names no one release, as "latest" does not.
func readCLI(ctx context.Context, tree Tree) (*File, error) {
	for up := range tree.Depth() + 1 {
		relative := path.Clean(strings.Repeat("../", up))
		dir, err := tree.Dir(ctx, relative)
		if err != nil {
			return nil, err
		}
		for _, name := range []string{terraformVersionFile, toolVersionsFile} {
			text, _ := tflang.ReadText(filepath.Join(dir, name)) // most directories have neither
			word, line := versionIn(name, string(text))
			if line == 0 {
				continue
			}
			if v, err := version.NewSemver(word); err == nil {
				return &File{Version: v, Path: path.Join(relative, name), Line: line}, nil
			}
			return nil, nil
		}
	}
	return nil, nil
}

// versionIn returns what a version file gives for Terraform, and on which line. That is 0 if it gives nothing.
func versionIn(name, text string) (word string, line int) {
	for i, content := range strings.Split(text, "\n") {
		content, _, _ = strings.Cut(content, "#")
		switch fields := strings.Fields(content); {
		case name == terraformVersionFile && len(fields) > 0:
			return fields[0], i + 1
		case name == toolVersionsFile && len(fields) > 1 && fields[0] == "terraform":
			return fields[1], i + 1
		}
	}
	return "", 0
}
