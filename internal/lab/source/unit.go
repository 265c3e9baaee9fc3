package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfbisect/tfbisect/internal/builds/tfcli"
	"github.com/tfbisect/tfbisect/internal/lab/source/terragrunt"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/terraform/cliconfig"
	"github.com/tfbisect/tfbisect/internal/terraform/remotestate"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/environ"
	"github.com/tfbisect/tfbisect/workspace"
)

// A Unit is the path of a Terragrunt unit, or of a stack, which opening refuses.
type Unit string

// Origin implements Source.
func (u Unit) Origin() trial.Origin {
	return trial.Origin{Path: string(u), FixedModules: "--module does not work through Terragrunt: " +
		"run tfbisect on the source module itself, with --var-file and --state"}
}

// Providers implements Source.
func (u Unit) Providers() []string { return Directory(u).Providers() }

// Open implements Source.
func (u Unit) Open(ctx context.Context, o Options) (*Input, error) {
	unit, err := u.layOut(ctx, o)
	if err != nil {
		return nil, err
	}
	o.Journal.NoteAll(unit.Notes)
	in, err := inputOf(unit.Module, o)
	if err != nil {
		return nil, err
	}
	in.Unit = unit
	in.Home = unit.Home
	in.CLIDir = unit.Home
	in.Editable = unit.Editable
	in.Workspace.Scratch = filepath.Dir(o.Work.Dir)
	if !o.Workspace.Stateless { // a local state's relative path would lead into the unit's copy
		in.BackendConfig = slices.Concat(in.Implied.Init.BackendConfig, o.BackendConfig)
	}
	return in, nil
}

func (u Unit) layOut(ctx context.Context, o Options) (*terragrunt.Unit, error) {
	scratch := filepath.Join(o.Work.Dir, "terragrunt")
	if err := os.Mkdir(scratch, 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	unit, err := terragrunt.Open(ctx, terragrunt.Options{
		Dir: string(u), Command: o.Command.TerraformName(), Terraform: o.Terraform, Source: o.UnitSource,
		Scratch: scratch, Sockets: o.Work.Tmp, Say: o.Journal.Say, Note: o.Journal.Note,
		ReadState: func(ctx context.Context, m terragrunt.Module) ([]byte, error) {
			return readState(ctx, m, scratch, o.Journal)
		},
		Mask: o.Journal.Add, MaskEnv: func(entries []string) { o.Journal.AddEnv(entries, workspace.LooksSecret) },
	})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("the Terragrunt unit was not read within %s: give it longer with --timeout", o.Timeout)
	case err != nil:
		return nil, err
	case unit.Protected && o.Command.Kind == trial.RealApply:
		return nil, errors.New("the unit sets prevent_destroy, and --allow-writes destroys what it makes: leave it out")
	}
	return unit, nil
}

// readState reads the state of a unit's dependency as the unit's own is read: without init, a lock or a write.
func readState(ctx context.Context, m terragrunt.Module, scratch string, j *journal.Journal) ([]byte, error) {
	env := environ.Overlay(m.Env)
	installed, err := tfcli.Installed(ctx, m.Dir, m.Terraform, env)
	if err != nil || len(installed) == 0 {
		return nil, cmp.Or(err, errors.New("neither terraform nor tofu is on PATH"))
	}
	cli := installed[0]
	init, err := readInit(m, env.Get)
	if err != nil {
		return nil, err
	}
	j.AddEnv(init.BackendConfig, workspace.LooksSecret)
	config, err := workspace.Load(workspace.Options{Dir: m.Dir, Tofu: cli.Tofu, Env: env})
	if err != nil {
		return nil, err
	}
	if config.Backend == nil {
		state, err := os.ReadFile(config.StateFile())
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return state, err
	}
	cliConfig, err := cliconfig.Load(cli.Tofu, env)
	if err != nil {
		return nil, err
	}
	return remotestate.Pull(ctx, remotestate.Request{
		Backend: config.Backend, Workspace: config.Workspace, BackendConfig: init.BackendConfig,
		Scratch: scratch, Env: env, Token: cliConfig.Token, Terraform: cli.Driver(env),
	})
}
