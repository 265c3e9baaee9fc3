package lab

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/remotestate"
	"github.com/tfbisect/tfbisect/workspace"
)

// SnapshotOf reads another configuration, in the workspace and for the CLI of the user's. Close the result.
func (l *Lab) SnapshotOf(ctx context.Context, input workspace.Options) (*workspace.Snapshot, error) {
	input.Tofu = l.CLI.Tofu
	input.Workspace = l.Config.Workspace
	input.Env = l.loaded.Env
	input.Scripts = l.loaded.Scripts
	input.SkipUnused = l.loaded.SkipUnused
	input.Stateless = l.loaded.Stateless
	input.Tests = l.loaded.Tests
	if seal := l.loaded.Seal; seal != nil {
		input.Seal = &workspace.Seal{Top: l.scratchOf(input.Dir), Env: seal.Env}
		input.StateFile = LocalState(input.Dir, input.Workspace)
	}
	return l.snapshot(ctx, input)
}

func (l *Lab) snapshot(ctx context.Context, input workspace.Options) (*workspace.Snapshot, error) {
	config, err := workspace.Load(input)
	if err != nil {
		return nil, err
	}
	dir, err := l.Scratch("config")
	if err != nil {
		return nil, err
	}
	return config.Snapshot(ctx, dir, l.tools())
}

// scratchOf returns the directory from Scratch in which another lies.
func (l *Lab) scratchOf(dir string) string {
	for strings.HasPrefix(filepath.Dir(dir), l.work.Dir+string(filepath.Separator)) {
		dir = filepath.Dir(dir)
	}
	return dir
}

// LocalState is the file in which a root module without a backend has its state, or "" if it has none.
func LocalState(dir, workspaceName string) string {
	if workspaceName != "default" {
		dir = filepath.Join(dir, "terraform.tfstate.d", workspaceName)
	}
	path := filepath.Join(dir, "terraform.tfstate")
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

// tools fetch modules and state under the user's own CLI configuration and credentials.
func (l *Lab) tools() workspace.Tools {
	return workspace.Tools{GetModules: l.getModules, PullState: l.pullState}
}

func (l *Lab) getModules(ctx context.Context, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, l.options.Timeout)
	defer cancel()
	tf, err := l.CLI.Driver(l.env())(dir, nil)
	if err != nil {
		return err
	}
	if err := tf.Get(ctx); err != nil {
		return fmt.Errorf("cannot fetch the modules: %w", err)
	}
	return nil
}

// pullState gives every snapshot the same state, which it reads once.
func (l *Lab) pullState(ctx context.Context) ([]byte, error) {
	copied := filepath.Join(l.work.Dir, "pulled.tfstate")
	if state, err := os.ReadFile(copied); err == nil {
		return state, nil
	}
	l.options.Journal.Say("Reading the remote state, without a lock")
	ctx, cancel := context.WithTimeout(ctx, l.options.Timeout)
	defer cancel()
	scratch, err := l.Scratch("backend")
	if err != nil {
		return nil, err
	}
	state, err := remotestate.Pull(ctx, remotestate.Request{
		Backend: l.Config.Backend, Workspace: l.Config.Workspace, BackendConfig: l.backendConfig(),
		Scratch: scratch, Env: l.env(), Terraform: l.CLI.Driver(l.env()), Token: l.CLIConfig.Token,
	})
	if err != nil {
		return nil, err
	}
	return state, os.WriteFile(copied, state, 0o600)
}
