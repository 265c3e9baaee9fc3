package lab

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/tfbisect/tfbisect/internal/cache"
	"github.com/tfbisect/tfbisect/internal/cliconfig"
	"github.com/tfbisect/tfbisect/internal/fence"
	"github.com/tfbisect/tfbisect/internal/journal"
	"github.com/tfbisect/tfbisect/internal/launch"
	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/internal/remotestate"
	"github.com/tfbisect/tfbisect/internal/terragrunt"
	"github.com/tfbisect/tfbisect/internal/tfcli"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/workspace"
)

// Options say which configuration a lab is for, and what it may use.
type Options struct {
	Input         workspace.Options // the lab sets Tofu, Exclude, BackendConfig and Stored
	BackendConfig []string
	// Replay is set if Input.Dir is a recording. Trusted names the providers outside hashicorp/ that it may use.
	Replay  bool
	Trusted []string
	// Terragrunt is set if Input.Dir is a Terragrunt unit or stack.
	Terragrunt bool
	Sources    release.Options // the lab sets CLI, ConfigDir and Platform
	// Terraform is the CLI that the user named. With AnyCLI, one need not meet required_version.
	Terraform string
	AnyCLI    bool
	// Command is the most that any trial will do, so that what stands in its way shows at once.
	Command trial.Command
	// AllowReads names the providers whose GET and HEAD requests may pass the fence.
	AllowReads []string

	Jobs    int
	Timeout time.Duration // for fetching modules and state
	Verbose bool

	Cache   *cache.Cache
	Journal *journal.Journal
	// Confirm asks the user a question. It is nil if nobody can answer.
	Confirm func() bool

	implied implied
}

// backendConfig returns what init would be given, and then --backend-config.
func (o Options) backendConfig() []string {
	return slices.Concat(o.Input.BackendConfig, o.BackendConfig)
}

// A Project is the user's configuration, read once, with the CLI and the sources that go with it.
type Project struct {
	Config    *workspace.Config
	Snapshot  *workspace.Snapshot
	CLI       tfcli.CLI
	CLIConfig *cliconfig.Config
	Catalog   *release.Catalog
	// Unit is set if the configuration was laid out from a Terragrunt unit. Config.Dir is then the unit's.
	Unit *terragrunt.Unit
}

// Open reads the configuration and its state. Close the result.
func Open(ctx context.Context, o Options) (*Lab, error) {
	work, err := o.Cache.NewWork()
	if err != nil {
		return nil, err
	}
	l := &Lab{options: o, work: work, slots: semaphore.NewWeighted(int64(o.Jobs))}
	open := l.open
	if o.Terragrunt {
		open = l.openThroughTerragrunt
	}
	if err := open(ctx); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Lab) openThroughTerragrunt(ctx context.Context) error {
	unit, err := l.openUnit(ctx)
	if err != nil {
		return err
	}
	l.Unit = unit
	if err := l.open(ctx); err != nil {
		return err
	}
	// The snapshot has been taken, so from here on the directory only says whose configuration it is.
	l.Unit, l.Config.Dir = unit, unit.Home
	return nil
}

func (l *Lab) open(ctx context.Context) error {
	l.options.Journal.AddEnv(l.options.BackendConfig, workspace.LooksSecret)
	prepare := l.useImplied
	if l.options.Replay { // a stranger's configuration takes nothing from the environment
		prepare = l.openRecording
	}
	if err := prepare(); err != nil {
		return err
	}
	o := l.options
	var checks errgroup.Group
	if o.Command.Fenced() || o.Replay {
		checks.Go(func() error { return fence.Check(ctx, l.work.Tmp) })
	}
	err := l.load(ctx)
	if refusal := checks.Wait(); refusal != nil {
		return refusal
	}
	if err != nil {
		return err
	}
	if len(o.BackendConfig) > 0 && l.Config.Backend == nil && l.options.Input.StateFile == "" {
		return errors.New("--backend-config is for a remote backend, and this configuration has none: " +
			"name a state file with --state")
	}
	if l.Snapshot, err = l.Config.Snapshot(ctx, filepath.Join(l.work.Dir, "config"), l.tools()); err != nil {
		return err
	}
	o.Journal.Add(l.Snapshot.Secrets()...)
	if l.vouched, err = vouchedFor(o.AllowReads, l.Snapshot.Providers); err != nil {
		return err
	}
	if o.Replay {
		if err := l.admitRecording(); err != nil {
			return err
		}
	}
	for _, note := range slices.Concat(l.Config.Notes, l.Snapshot.Notes) {
		o.Journal.Note("%s", note)
	}
	l.learnScriptSecrets(ctx)
	l.secrets = &schemaSecrets{snapshot: l.Snapshot, journal: o.Journal}
	l.writer = &writer{cache: o.Cache, journal: o.Journal, confirm: o.Confirm}
	return checkWritable(o.Command, l.Snapshot.Resources())
}

// load reads the files and chooses the CLI. Which files count depends on
// the CLI, and which CLI will do depends on the files.
func (l *Lab) load(ctx context.Context) error {
	o := l.options
	cliDir := o.Input.Dir
	if o.Replay {
		cliDir = l.replay.neutral
	} else if l.Unit != nil {
		cliDir = l.Unit.Home // where version managers look for their files
	}
	installed, err := tfcli.Installed(ctx, cliDir, o.Terraform, nil)
	if err != nil {
		return err
	}
	likely := tfcli.CLI{Platform: release.NativePlatform}
	if len(installed) > 0 {
		likely = installed[0]
	}
	if l.Project, err = l.readProject(ctx, likely); err != nil {
		return err
	}
	choice, err := tfcli.Choose(ctx, installed, tfcli.Need{
		Dir: cliDir, Required: l.Config.RequiredVersion, Scratch: l.work.Dir,
		Given: o.Terraform != "", AnyVersion: o.AnyCLI,
	}, l.Catalog)
	if err != nil {
		return err
	}
	l.CLI, l.builds.cliBuild = choice.CLI, choice.Build
	for _, note := range choice.Notes {
		o.Journal.Note("%s", note)
	}
	if choice.Tofu != likely.Tofu || choice.Platform != likely.Platform {
		l.Project, err = l.readProject(ctx, choice.CLI)
	}
	l.builds.cli, l.builds.catalog = l.CLI, l.Catalog
	return err
}

func (l *Lab) readProject(ctx context.Context, cli tfcli.CLI) (p Project, err error) {
	p.CLI = cli
	if p.CLIConfig, err = cliconfig.Load(cli.Tofu, nil); err != nil {
		return p, err
	}
	if !l.options.Replay {
		l.options.Input.Stored = storedVariables(ctx, l.options, p.CLIConfig)
	}
	o := l.options
	o.Input.Tofu = cli.Tofu
	o.Input.Exclude = []string{o.Cache.Dir()}
	if p.Config, err = workspace.Load(o.Input); err != nil {
		return p, err
	}
	// Terraform ignores -state unless the backend is local.
	if o.implied.state != "" && o.Input.StateFile == "" && !o.Input.Stateless && p.Config.Backend == nil {
		l.options.Input.StateFile = o.implied.state
		return l.readProject(ctx, cli)
	}
	o.Sources.CLI, o.Sources.ConfigDir, o.Sources.Platform = p.CLIConfig, p.Config.Dir, cli.Platform
	if o.Replay {
		o.Sources.ConfigDir = "" // builds that a recording brought would pass for releases
	}
	p.Catalog, err = release.New(o.Cache, o.Sources)
	return p, err
}

// SnapshotOf reads another configuration, in the workspace and for the CLI of the user's. Close the result.
func (l *Lab) SnapshotOf(ctx context.Context, input workspace.Options) (*workspace.Snapshot, error) {
	return l.snapshotWith(ctx, input, l.tools())
}

func (l *Lab) snapshotWith(
	ctx context.Context, input workspace.Options, tools workspace.Tools,
) (*workspace.Snapshot, error) {
	input.Tofu, input.Workspace = l.CLI.Tofu, l.Config.Workspace
	input.Scripts, input.SkipUnused = l.options.Input.Scripts, l.options.Input.SkipUnused
	input.Stateless, input.Tests = l.options.Input.Stateless, l.options.Input.Tests
	if l.replay != nil {
		input = l.sealed(input)
	}
	config, err := workspace.Load(input)
	if err != nil {
		return nil, err
	}
	dir, err := l.Scratch("config")
	if err != nil {
		return nil, err
	}
	return config.Snapshot(ctx, dir, tools)
}

// tools fetch modules and state under the user's own CLI configuration and credentials.
func (l *Lab) tools() workspace.Tools {
	terraform := func(dir string, extra map[string]string) (*tfexec.Terraform, error) {
		env := runner.UserEnv()
		maps.Copy(env, extra)
		return launch.Terraform(dir, launch.Spec{Path: l.CLI.Path, Env: env})
	}
	return workspace.Tools{
		GetModules: func(ctx context.Context, dir string) error {
			ctx, cancel := context.WithTimeout(ctx, l.options.Timeout)
			defer cancel()
			tf, err := terraform(dir, nil)
			if err != nil {
				return err
			}
			if err := tf.Get(ctx); err != nil {
				return fmt.Errorf("cannot fetch the modules: %w", err)
			}
			return nil
		},
		PullState: func(ctx context.Context) ([]byte, error) {
			// Every snapshot gets the same state, which is read once.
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
				Backend: l.Config.Backend, Workspace: l.Config.Workspace, BackendConfig: l.options.backendConfig(),
				Scratch: scratch, Terraform: terraform, Token: l.CLIConfig.Token,
			})
			if err != nil {
				return nil, err
			}
			return state, os.WriteFile(copied, state, 0o600)
		},
	}
}
