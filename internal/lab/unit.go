package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/tfbisect/tfbisect/internal/cliconfig"
	"github.com/tfbisect/tfbisect/internal/journal"
	"github.com/tfbisect/tfbisect/internal/launch"
	"github.com/tfbisect/tfbisect/internal/remotestate"
	"github.com/tfbisect/tfbisect/internal/terragrunt"
	"github.com/tfbisect/tfbisect/internal/tfcli"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/workspace"
)

// openUnit lays out the Terragrunt unit that the options name, and makes them name the result. As under Terragrunt,
// this process gets the unit's inputs and env_vars in its environment, so it can open only one unit.
func (l *Lab) openUnit(ctx context.Context) (*terragrunt.Unit, error) {
	o := &l.options
	scratch := filepath.Join(l.work.Dir, "terragrunt")
	if err := os.Mkdir(scratch, 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	unit, err := terragrunt.Open(ctx, terragrunt.Options{
		Dir: o.Input.Dir, Command: terraformWord(o.Command), Terraform: o.Terraform,
		Scratch: scratch, Sockets: l.work.Tmp, Say: o.Journal.Say, Note: o.Journal.Note,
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
	for name, value := range unit.Env {
		if err := os.Setenv(name, value); err != nil {
			return nil, fmt.Errorf("cannot set %s, which the unit asks for: %w", name, err)
		}
	}
	for _, note := range unit.Notes {
		o.Journal.Note("%s", note)
	}
	o.Input.Dir, o.Input.Scratch = unit.Dir, filepath.Dir(l.work.Dir)
	o.Terraform = unit.Terraform
	return unit, nil
}

// terraformWord is the command as a unit's extra_arguments and mock outputs name it.
func terraformWord(c trial.Command) string {
	if c.Kind == trial.Script {
		return "plan"
	}
	return c.Name()
}

// readState reads the state of a unit's dependency as the unit's own is read: without init, a lock or a write.
func readState(ctx context.Context, m terragrunt.Module, scratch string, j *journal.Journal) ([]byte, error) {
	installed, err := tfcli.Installed(ctx, m.Dir, m.Terraform, nil)
	if err != nil || len(installed) == 0 {
		return nil, cmp.Or(err, errors.New("neither terraform nor tofu is on PATH"))
	}
	cli := installed[0]
	init, err := readInit(m, func(name string) string { return cmp.Or(m.Env[name], os.Getenv(name)) })
	if err != nil {
		return nil, err
	}
	j.AddEnv(init.BackendConfig, workspace.LooksSecret)
	config, err := workspace.Load(workspace.Options{Dir: m.Dir, Tofu: cli.Tofu, Workspace: m.Env["TF_WORKSPACE"]})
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
	cliConfig, err := cliconfig.Load(cli.Tofu, nil)
	if err != nil {
		return nil, err
	}
	return remotestate.Pull(ctx, remotestate.Request{
		Backend: config.Backend, Workspace: config.Workspace, BackendConfig: init.BackendConfig,
		Scratch: scratch, Token: cliConfig.Token,
		Terraform: func(dir string, extra map[string]string) (*tfexec.Terraform, error) {
			env := runner.UserEnv()
			maps.Copy(env, m.Env)
			maps.DeleteFunc(env, func(name, _ string) bool {
				return name == "TF_WORKSPACE" || strings.HasPrefix(name, "TF_CLI_ARGS")
			})
			maps.Copy(env, extra)
			return launch.Terraform(dir, launch.Spec{Path: cli.Path, Env: env})
		},
	})
}
