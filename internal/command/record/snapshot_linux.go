package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tfbisect/tfbisect/internal/builds/tfcli"
	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/terraform/cliconfig"
	"github.com/tfbisect/tfbisect/internal/terraform/remotestate"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/workspace"
)

// snapshotLimit is the longest that the command is kept waiting.
const snapshotLimit = 2 * time.Minute

// snapshot copies the configuration with the modules that init fetched, and reads the state without a lock.
func (t *session) snapshot(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, snapshotLimit)
	defer cancel()
	options, err := t.workspaceOptions()
	if err != nil {
		return err
	}
	installed, err := tfcli.Installed(ctx, options.Dir, t.Args[0], nil)
	if err != nil {
		return err
	}
	cli := installed[0]
	options.Tofu = cli.Tofu
	config, err := t.load(options)
	if err != nil {
		return err
	}
	snapshot, err := config.Snapshot(ctx, t.taken, workspace.Tools{
		GetModules: func(context.Context, string) error { return nil }, // the command needs them installed too
		PullState:  func(ctx context.Context) ([]byte, error) { return t.pullState(ctx, cli, config) },
	})
	if err != nil {
		return err
	}
	t.cleanUps = append(t.cleanUps, func() { _ = snapshot.Close() })
	sandbox, err := snapshot.Sandbox()
	if err != nil {
		return err
	}

	t.tree = recording.Tree{Top: sandbox.Root, State: sandbox.State}
	t.manifest = recording.Manifest{
		Tool: t.Tool, Command: "plan", Options: t.command.Args(), Workspace: config.Workspace,
		CLI: recording.CLI{Tofu: cli.Tofu, Version: cli.Version.String()},
	}
	if t.command.Applies() {
		t.manifest.Command = "apply"
	}
	if t.manifest.Variables, err = envVariables(sandbox.Dir, cli.Tofu, runner.UserEnv()); err != nil {
		return err
	}
	t.manifest.AWSProfiles = awsProfiles(sandbox.Root, t.manifest.Variables, runner.UserEnv())
	t.manifest.SetProviders(snapshot.Providers)
	return t.manifest.SetPaths(sandbox)
}

// load reads the configuration. Its local workspace need not exist, if it is one that Terraform will make.
func (t *session) load(options workspace.Options) (*workspace.Config, error) {
	config, err := workspace.Load(options)
	if !errors.Is(err, fs.ErrNotExist) || os.Getenv("TF_WORKSPACE") == "" {
		return config, err
	}
	if options.StateFile, err = t.emptyState(); err != nil {
		return nil, err
	}
	return workspace.Load(options)
}

// emptyState writes a file that stands for a state which the command will make.
func (t *session) emptyState() (string, error) {
	path := filepath.Join(t.taken, "no-state")
	return path, os.WriteFile(path, []byte(`{"version":4}`), 0o600)
}

func (t *session) workspaceOptions() (workspace.Options, error) {
	options := workspace.Options{Dir: cmp.Or(t.command.Chdir, "."), Exclude: []string{t.scratch}}
	absolute := func(name string) string {
		path, _ := filepath.Abs(t.inDir(name)) // an empty name fails below
		return path
	}
	automatic, _ := tflang.AutoVarFiles(options.Dir) // Load reports a directory that cannot be read
	var files []string
	for _, name := range automatic {
		files = append(files, absolute(name))
	}
	for _, v := range t.command.Vars {
		if v.File != "" {
			v.File = absolute(v.File)
			files = append(files, v.File)
		}
		options.Vars = append(options.Vars, v)
	}
	if t.command.State != "" {
		options.StateFile = absolute(t.command.State)
		if !disk.Exists(options.StateFile) {
			var err error
			if options.StateFile, err = t.emptyState(); err != nil {
				return options, err
			}
		}
		files = append(files, options.StateFile)
	}
	// Reading a pipe would take its content from the command.
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
			return options, fmt.Errorf("%s can be read only once; save it to a regular file", file)
		}
	}
	return options, nil
}

func (t *session) pullState(ctx context.Context, cli tfcli.CLI, config *workspace.Config) ([]byte, error) {
	settings, err := cliconfig.Load(cli.Tofu, nil)
	if err != nil {
		return nil, err
	}
	return remotestate.Pull(ctx, remotestate.Request{
		Backend: config.Backend, Workspace: config.Workspace, Scratch: t.taken, Token: settings.Token,
		Terraform: cli.Driver(nil),
	})
}
