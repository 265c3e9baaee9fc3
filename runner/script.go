package runner

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/util/environ"
)

// Script runs a shell command in the sandbox, where `terraform` is the job's and
// uses its providers and variables. Should the command run `terraform init`,
// that finds each provider under its version in pinned, and needs no network.
// The outcome's failure is the crash or the errors that it printed, on either stream.
// A TF_CLI_ARGS_name in extraEnv takes the place of the variables for that command.
func (r *Run) Script(
	ctx context.Context, script string, pinned map[tfaddr.Provider]*version.Version, extraEnv map[string]string,
) (*Outcome, error) {
	if r.Seal != nil {
		return nil, errSealed
	}
	if err := r.makeMirror(pinned); err != nil {
		return nil, err
	}
	env := r.env()
	maps.Copy(env, extraEnv)
	if err := r.provideCLI(ctx, env); err != nil {
		return nil, err
	}
	var unreadable []string
	var err error
	if r.DropIdentities { // beforehand, as a script may not be safe to run twice
		if unreadable, err = r.checkIdentities(ctx); err != nil {
			return nil, err
		}
	}
	spec := r.withStacks(launch.Spec{Env: env, Stop: launch.Interrupt})
	o, err := r.execute(ctx, shell(r.Sandbox.Dir, script, spec), watching{script: true})
	if err == nil && !r.DropIdentities && o.mayBeAboutIdentity() {
		unreadable, err = r.checkIdentities(ctx)
	}
	if err != nil {
		return nil, err
	}
	o.UnreadableIdentities = unreadable
	return o, nil
}

// makeMirror offers the job's providers to `terraform init`, under the given versions.
func (r *Run) makeMirror(pinned map[tfaddr.Provider]*version.Version) error {
	mirror := r.path("mirror")
	if err := os.Mkdir(mirror, 0o700); err != nil {
		return err
	}
	platform := cmp.Or(r.Platform, runtime.GOOS+"_"+runtime.GOARCH)
	for provider, v := range pinned {
		release := filepath.Join(mirror, filepath.FromSlash(provider.String()), v.String())
		if err := os.MkdirAll(release, 0o700); err != nil {
			return err
		}
		if err := launch.Link(filepath.Dir(r.Providers[provider]), filepath.Join(release, platform)); err != nil {
			return err
		}
	}
	return r.writeCLIConfig(r.providerDirs, mirror)
}

// commandsWithVariables accept -var-file in Terraform and OpenTofu alike.
var commandsWithVariables = []string{"plan", "apply", "destroy", "refresh", "import", "console", "test", "query"}

// provideCLI puts the job's CLI first on a script's PATH, and gives it the variables.
func (r *Run) provideCLI(ctx context.Context, env map[string]string) error {
	bin := r.path("bin")
	if err := os.Mkdir(bin, 0o700); err != nil {
		return err
	}
	for name, value := range env {
		if strings.EqualFold(name, "PATH") {
			env[name] = bin + string(os.PathListSeparator) + value
		}
	}
	for _, command := range commandsWithVariables {
		if _, given := env["TF_CLI_ARGS_"+command]; !given {
			env["TF_CLI_ARGS_"+command] = shellquote.Join(r.varFileArgs()...)
		}
	}
	alwaysWithVariables, err := r.savedPlanNeedsVariables(ctx)
	if err != nil {
		return err
	}
	if r.Tap {
		if err := r.watchVariables(env); err != nil {
			return err
		}
	}
	env[realCLIVar] = r.Terraform
	if len(r.Sandbox.VarFiles) > 0 && !alwaysWithVariables {
		env[bareApplyVar] = "1"
	}
	names := []string{"terraform"}
	if r.Tofu {
		names = append(names, "tofu")
	}
	for _, name := range names {
		if runtime.GOOS == "windows" {
			name += ".exe"
		}
		if err := launch.LinkSelf(filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	return nil
}

// Shell runs one of the user's commands in the current directory and environment.
func (r *Run) Shell(script string) (*Outcome, error) {
	env := launch.TerraformEnv(r.Env)
	// These choose what a terraform in the command works on, and here that is the user's own directory.
	for name, value := range environ.Overlay(r.Env).All() {
		if strings.HasPrefix(name, "TF_CLI_ARGS") || name == "TF_WORKSPACE" || name == "TF_DATA_DIR" {
			env[name] = value
		}
	}
	command := shell(".", script, launch.Spec{Env: env, Stop: launch.Gentle})
	return r.execute(context.Background(), command, watching{outsideSandbox: true})
}

func shell(dir, script string, spec launch.Spec) command {
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		cmd := launch.Shell(ctx, dir, spec, script)
		cmd.Stdout = stdout
		cmd.Stderr = stderr
		return cmd.Run()
	}
}
