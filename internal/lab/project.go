package lab

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/builds/tfcli"
	"github.com/tfbisect/tfbisect/internal/lab/source"
	"github.com/tfbisect/tfbisect/internal/terraform/cliconfig"
	"github.com/tfbisect/tfbisect/internal/util/environ"
	"github.com/tfbisect/tfbisect/workspace"
)

// A Project is the user's configuration, read once, with the CLI and the sources of builds that go with it.
type Project struct {
	Input     *source.Input
	Config    *workspace.Config
	Snapshot  *workspace.Snapshot
	CLI       tfcli.CLI
	CLIConfig *cliconfig.Config
	Catalog   *release.Catalog

	// loaded are the options that Config was loaded with.
	loaded workspace.Options
	// pluginDir is the -plugin-dir of init, if the providers come from there.
	pluginDir string
}

// Origin is the user's directory or file that the configuration came from.
func (p Project) Origin() string { return cmp.Or(p.Input.Home, p.Config.Dir) }

// Digest changes when any input does that the flags do not show. It is the snapshot's if no option is implied.
func (p Project) Digest() string { return p.Snapshot.Digest + p.Input.Implied.Digest() + p.pluginDir }

// Environment returns the variables that the configuration is read with.
func (p Project) Environment() map[string]string {
	if seal := p.loaded.Seal; seal != nil {
		return seal.Env
	}
	return p.env().All()
}

func (p Project) env() environ.Overlay { return p.Input.Workspace.Env }

// backendConfig returns what init would be given, and then --backend-config.
func (p Project) backendConfig() []string {
	return slices.Concat(p.Input.Workspace.BackendConfig, p.Input.BackendConfig)
}

// load reads the files and chooses the CLI. Which files count depends on
// the CLI, and which CLI will do depends on the files.
func (l *Lab) load(ctx context.Context) error {
	in := l.Input
	installed, err := tfcli.Installed(ctx, in.CLIDir, in.Terraform, l.env())
	if err != nil {
		return err
	}
	likely := tfcli.CLI{Platform: release.NativePlatform}
	if len(installed) > 0 {
		likely = installed[0]
	}
	if err := l.loadFor(ctx, likely); err != nil {
		return err
	}
	choice, err := tfcli.Choose(ctx, installed, tfcli.Need{
		Dir: in.CLIDir, Required: l.Config.RequiredVersion, Scratch: l.work.Dir, Env: l.env(),
		Given: in.Terraform != "", AnyVersion: l.options.AnyCLI,
	}, l.Catalog)
	if err != nil {
		return err
	}
	l.CLI = choice.CLI
	l.builds.cli = choice.CLI
	l.builds.cliBuild = choice.Build
	l.options.Journal.NoteAll(choice.Notes)
	if choice.Tofu != likely.Tofu || choice.Platform != likely.Platform {
		if err := l.loadFor(ctx, choice.CLI); err != nil {
			return err
		}
	}
	l.builds.catalog = l.Catalog
	if len(in.BackendConfig) > 0 && l.Config.Backend == nil && l.loaded.StateFile == "" {
		return errors.New("--backend-config is for a remote backend, and this configuration has none: " +
			"name a state file with --state")
	}
	return nil
}

// loadFor reads the configuration as a CLI would.
func (l *Lab) loadFor(ctx context.Context, cli tfcli.CLI) (err error) {
	l.CLIConfig, err = cliconfig.Load(cli.Tofu, l.env())
	if err != nil {
		return err
	}
	l.loaded = l.Input.Workspace
	l.loaded.Tofu = cli.Tofu
	l.loaded.Exclude = []string{l.options.Cache.Dir()}
	if l.Input.Seal == nil {
		l.loaded.Stored = l.storedVariables(ctx)
	}
	l.Config, err = workspace.Load(l.loaded)
	if err != nil {
		return err
	}
	state := l.Input.Implied.State
	if state != "" && l.loaded.StateFile == "" && !l.loaded.Stateless && l.Config.Backend == nil {
		l.loaded.StateFile = state
		l.Config, err = workspace.Load(l.loaded)
		if err != nil {
			return err
		}
	}
	return l.openCatalog(cli)
}

func (l *Lab) openCatalog(cli tfcli.CLI) (err error) {
	sources := l.options.Sources
	sources.CLI = l.CLIConfig
	sources.Platform = cli.Platform
	if l.Input.Seal == nil { // else builds that a stranger put there would pass for releases
		sources.ConfigDir = l.Config.Dir
	}
	if dirs := l.Input.Implied.Init.PluginDirs; len(dirs) > 0 && sources.Mirror == "" && sources.ReleasesURL == "" {
		if len(dirs) > 1 {
			return errors.New("init is given several -plugin-dir, and tfbisect reads one: name it with --mirror")
		}
		l.pluginDir = dirs[0]
		sources.Mirror = dirs[0]
		l.options.Journal.Note("Providers came only from init's -plugin-dir, so the search saw only the releases in it.")
	}
	l.Catalog, err = release.New(l.options.Cache, sources)
	return err
}
