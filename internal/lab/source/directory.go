package source

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/lab/source/terragrunt"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/environ"
	"github.com/tfbisect/tfbisect/workspace"
)

// A Directory is the path of a root module of the user's own.
type Directory string

// Origin implements Source.
func (d Directory) Origin() trial.Origin { return trial.Origin{Path: string(d)} }

// Providers implements Source.
func (d Directory) Providers() []string {
	dir := string(d)
	outline, _ := tflang.ReadOutline(dir) // the files may be half written
	isBuiltIn := func(name string) bool { return name == "terraform" }
	types := slices.DeleteFunc(outline.Providers, isBuiltIn)
	options := tflang.ReadOptions{Dialect: tflang.DialectOf(workspace.UsesTofu(dir))}
	types = append(types, requiredBelow(dir, options, map[string]bool{})...)
	locks, _ := tflang.ReadLocks(filepath.Join(dir, tflang.LockFileName))
	for address := range locks {
		types = append(types, address.Type)
	}
	return types
}

// requiredBelow returns the types of the providers that a module and its local modules require.
func requiredBelow(dir string, options tflang.ReadOptions, seen map[string]bool) (types []string) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || seen[dir] {
		return nil
	}
	seen[dir] = true
	m, _ := tflang.ReadModule(dir, options) // with an error, it has what could be read
	for _, required := range m.RequiredProviders() {
		if address, err := required.Address(false); err == nil {
			types = append(types, address.Type)
		}
	}
	for _, call := range m.Calls() {
		if path, isLocal := tflang.LocalSource(call.Text("source")); isLocal {
			types = append(types, requiredBelow(filepath.Join(dir, path), options, seen)...)
		}
	}
	return types
}

// Open implements Source.
func (d Directory) Open(_ context.Context, o Options) (*Input, error) {
	in, err := inputOf(terragrunt.Module{Dir: string(d), Terraform: o.Terraform}, o)
	if err != nil {
		return nil, err
	}
	in.Workspace.BackendConfig = in.Implied.Init.BackendConfig
	return in, nil
}

// inputOf puts what the environment and a module's own arguments imply beneath what the user gave.
func inputOf(m terragrunt.Module, o Options) (*Input, error) {
	in := &Input{Workspace: o.Workspace, BackendConfig: o.BackendConfig, Terraform: m.Terraform, CLIDir: m.Dir}
	in.Workspace.Dir = m.Dir
	in.Workspace.Env = m.Env

	dir, err := filepath.Abs(m.Dir)
	if err != nil {
		return nil, err
	}
	m.Dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		m.Dir = dir // loading it says what is wrong
	}
	in.Implied, err = readImplied(o.Command, m, environ.Overlay(m.Env).Get)
	if err != nil {
		return nil, err
	}
	o.Journal.AddEnv(in.Implied.Init.BackendConfig, workspace.LooksSecret)
	o.Journal.NoteAll(in.Implied.notes)
	in.Workspace.Vars = slices.Concat(in.Implied.vars, o.Workspace.Vars)
	return in, nil
}
