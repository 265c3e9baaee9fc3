package source

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/builds/versions"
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
func (d Directory) Providers(ctx context.Context) []string {
	dir := string(d)
	outline, _ := tflang.ReadOutline(dir)                                                                // the files may be half written
	types := slices.DeleteFunc(outline.Providers, func(name string) bool { return name == "terraform" }) // built in
	named, _ := versions.Read(ctx, versions.WorkTree{Root: dir}, workspace.UsesTofu(dir))
	for _, address := range slices.AppendSeq(slices.Collect(maps.Keys(named.Locks)), maps.Keys(named.Required)) {
		types = append(types, address.Type)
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
