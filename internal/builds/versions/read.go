// Package versions finds which versions of its dependencies a configuration takes, in the work tree or in a commit.
package versions

import (
	"cmp"
	"path/filepath"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/builds/module"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// Own is what the user's own modules declare: the root module, and those that it calls by a path.
type Own struct {
	// Calls are all of their module calls. Those in a module that is called twice are listed for each address.
	Calls []module.Call
	// Blocks holds the address of each of their resources and calls.
	Blocks map[string]bool
	// Files are by their paths from the root module, with slashes.
	Files map[string]*tflang.File
}

// ReadOwn reads the modules in and around a directory. installed are Terraform's records of what it installed for
// their calls, which also give the sources that are no literals.
func ReadOwn(dir string, tofu bool, installed []tflang.ModuleRecord) (Own, error) {
	r := reader{
		Own:  Own{Blocks: map[string]bool{}, Files: map[string]*tflang.File{}},
		root: dir, options: tflang.ReadOptions{Dialect: tflang.DialectOf(tofu)},
		records: map[string]tflang.ModuleRecord{}, modules: map[string]*tflang.Module{},
	}
	for _, record := range installed {
		r.records[record.Key] = record
	}
	err := r.read(dir, "")
	return r.Own, err
}

type reader struct {
	Own
	root    string
	options tflang.ReadOptions
	records map[string]tflang.ModuleRecord
	modules map[string]*tflang.Module // by directory
}

// read follows only the calls that Terraform has installed, so it ends.
func (r *reader) read(dir, key string) error {
	m, err := r.module(dir)
	if err != nil {
		return err
	}
	for _, b := range m.Blocks("resource") {
		r.Blocks[tflang.InModule(tflang.CallAddress(key), b.Labels[0]+"."+b.Labels[1])] = true
	}
	for _, declared := range m.Calls() {
		record, isInstalled := r.records[tflang.CallKey(key, declared.Name)]
		if !isInstalled {
			continue
		}
		call := r.callOf(declared, record)
		r.Calls = append(r.Calls, call)
		r.Blocks[call.Address] = true
		if path, isLocal := tflang.LocalSource(call.Source); isLocal {
			if err := r.read(filepath.Join(dir, path), record.Key); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) module(dir string) (*tflang.Module, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil || r.modules[resolved] != nil {
		return r.modules[resolved], err
	}
	m, err := tflang.ReadModule(resolved, r.options)
	if err != nil {
		return nil, err
	}
	r.modules[resolved] = m
	for _, file := range m.Files {
		r.Files[r.fromRoot(filepath.Join(resolved, file.Name))] = file
	}
	return m, nil
}

func (r *reader) fromRoot(path string) string {
	if relative, err := filepath.Rel(r.root, path); err == nil { // it may be on another drive
		path = relative
	}
	return filepath.ToSlash(path)
}

// callOf places a call at the argument that names its version: version if it has one, and else source.
func (r *reader) callOf(declared tflang.Declaration, record tflang.ModuleRecord) module.Call {
	argument := cmp.Or(declared.Attributes["version"], declared.Attributes["source"])
	call := module.Call{
		Name: declared.Name, Address: tflang.CallAddress(record.Key), Declared: declared,
		Source: cmp.Or(declared.Text("source"), record.Source), Constraint: declared.Text("version"),
		File: r.fromRoot(argument.Range.Filename), Line: argument.Range.Start.Line,
	}
	if declared.Attributes["version"] != nil {
		call.Constraint = cmp.Or(call.Constraint, record.Version)
	}
	call.Installed, _ = version.NewVersion(record.Version) // none unless it is from a registry
	call.Installed = cmp.Or(call.Installed, call.Exact())
	return call
}
