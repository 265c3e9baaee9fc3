// Package tfcli finds the Terraform or OpenTofu that a configuration is run with.
package tfcli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/environ"
	"github.com/tfbisect/tfbisect/workspace"
)

// A CLI is a Terraform or OpenTofu executable.
type CLI struct {
	Path     string
	Version  *version.Version
	Tofu     bool
	Platform string // such as linux_amd64, as the CLI reports it

	// wrapped is set if Path is a script or shim, which may run another version in another directory.
	wrapped bool
	// unwrapped is set if Path was found behind the wrapper that is on PATH.
	unwrapped bool
}

// Driver returns a function that gives the CLI for a directory, in the user's environment with extra laid over it.
func (c CLI) Driver(users environ.Overlay) func(dir string, extra map[string]string) (*tfexec.Terraform, error) {
	return func(dir string, extra map[string]string) (*tfexec.Terraform, error) {
		env := launch.TerraformEnv(users)
		maps.Copy(env, extra)
		return launch.Terraform(dir, launch.Spec{Path: c.Path, Env: env})
	}
}

// String gives the name and version, such as "Terraform 1.11.4". Saved runs depend on its form.
func (c CLI) String() string { return c.Name() + " " + c.Version.String() }

// Name is "Terraform" or "OpenTofu".
func (c CLI) Name() string {
	if c.Tofu {
		return "OpenTofu"
	}
	return "Terraform"
}

// Installed returns the CLI that was given with --terraform, or else those on PATH, the likelier for dir first.
// Only the first has been started: the others have just a Path until Choose needs them.
func Installed(ctx context.Context, dir, given string, env environ.Overlay) ([]CLI, error) {
	paths, err := lookUp(dir, given)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	first, err := identify(ctx, dir, paths[0], given != "", env)
	if err != nil {
		return nil, err
	}
	installed := []CLI{first}
	for _, path := range paths[1:] {
		installed = append(installed, CLI{Path: path})
	}
	return installed, nil
}

// lookUp returns the absolute paths of the executables to consider.
func lookUp(dir, given string) ([]string, error) {
	names := []string{"terraform", "tofu"}
	switch {
	case given != "":
		names = []string{given}
	case workspace.UsesTofu(dir):
		slices.Reverse(names)
	}
	var paths []string
	for _, name := range names {
		path, err := exec.LookPath(name)
		if err != nil && given != "" {
			return nil, fmt.Errorf("--terraform: %w: give the path of a terraform or tofu executable", err)
		} else if err != nil {
			continue
		}
		if path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// identify returns the CLI that path runs in dir. Unless asGiven, that is the executable behind any wrapper:
// a version manager's shim would choose differently in a sandbox, and a CI wrapper changes exit codes.
func identify(ctx context.Context, dir, path string, asGiven bool, env environ.Overlay) (CLI, error) {
	if !disk.IsDir(dir) {
		dir = os.TempDir() // reading the configuration will say what is wrong with dir
	}
	cli, startedAs, err := askVersion(ctx, dir, path, env)
	if err != nil || !cli.wrapped || asGiven || !filepath.IsAbs(startedAs) {
		return cli, err
	}
	// The path may be one inside a container, and so be missing here, or another release.
	inner, _, err := askVersion(ctx, dir, startedAs, env)
	if err != nil || inner.wrapped || !inner.sameRelease(cli) {
		return cli, ctx.Err()
	}
	inner.unwrapped = true
	return inner, nil
}

func (c CLI) sameRelease(other CLI) bool {
	return c.Tofu == other.Tofu && c.Version.Equal(other.Version) && c.Platform == other.Platform
}
