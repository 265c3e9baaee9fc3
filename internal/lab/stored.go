package lab

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tfbisect/tfbisect/internal/terraform/remotestate"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/util/environ"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/workspace"
)

// storedVariables returns the workspace.Options.Stored for a lab. Every snapshot gets the same values, read once.
func (l *Lab) storedVariables(ctx context.Context) func(*workspace.Backend, string) (workspace.Stored, error) {
	var once sync.Once
	var stored workspace.Stored
	var err error
	return func(b *workspace.Backend, name string) (workspace.Stored, error) {
		once.Do(func() {
			request := remotestate.Request{
				Backend: b, Workspace: name, BackendConfig: l.backendConfig(), Env: l.env(), Token: l.CLIConfig.Token,
			}
			stored, err = l.readStored(ctx, request)
		})
		return stored, err
	}
}

func (l *Lab) readStored(ctx context.Context, request remotestate.Request) (workspace.Stored, error) {
	o := l.options
	if l.env().Get("TF_FORCE_LOCAL_BACKEND") != "" { // with which Terraform plans here, on local values alone
		return workspace.Stored{}, nil
	}
	limited, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	found, err := remotestate.ReadVariables(limited, request)
	switch {
	case ctx.Err() != nil:
		return workspace.Stored{}, ctx.Err()
	case err != nil && l.Input.Workspace.StateFile != "":
		// With a copy of the state, the user need not have access, but must then give every value.
		return workspace.Stored{Remote: true, Vars: []workspace.StoredVar{{Unlisted: remotestate.Reason(err)}}}, nil
	case err != nil:
		return workspace.Stored{}, fmt.Errorf("cannot read the workspace of the %s backend: %w",
			request.Backend.Type, err)
	case o.Command.Name() == tfcmd.Import: // which always runs here, and gets no environment variable from there
		isEnv := func(v workspace.StoredVar) bool { return v.Env }
		return workspace.Stored{Vars: slices.DeleteFunc(found.Terraform, isEnv)}, nil
	}
	if err := checkStoredArgs(o.Command.TerraformName(), found.Env, l.env()); err != nil {
		return workspace.Stored{}, err
	}
	isSetHere := func(name string) bool { return l.env().Get(name) != "" }
	if unset := slices.DeleteFunc(slices.Sorted(maps.Keys(found.Env)), isSetHere); len(unset) > 0 {
		o.Journal.Note("Providers ran with your own environment and credentials, "+
			"and without these environment variables of the workspace: %s.", words.List(unset))
	}
	return workspace.Stored{Remote: found.Remote, Vars: found.Terraform}, nil
}

// checkStoredArgs asks for the options that the workspace's own TF_CLI_ARGS gives the command.
func checkStoredArgs(command string, env map[string]workspace.StoredVar, local environ.Overlay) error {
	for _, name := range tfcmd.EnvNames(command) {
		if _, given := local.Lookup(name); given {
			continue
		}
		sources, err := tfcmd.EnvSources(func(string) string { return env[name].Value }, name)
		var c tfcmd.Command
		if err == nil {
			c, err = tfcmd.Implied(sources...)
		}
		c.Parallelism = 0 // which is set for the size of the remote machine
		if err != nil || env[name].Sensitive || len(c.Vars) > 0 || len(c.Args()) > 0 {
			return fmt.Errorf("the HCP Terraform or Terraform Enterprise workspace sets %s, which could change "+
				"the answer: set %[1]s here as it is there, or to nothing to do without", name)
		}
	}
	return nil
}
