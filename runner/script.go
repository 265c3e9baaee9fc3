package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/launch"
)

// Script runs a shell command in the sandbox, where `terraform` is the job's and
// uses its providers and variables. Should the command run `terraform init`,
// that finds each provider under its version in pinned, and needs no network.
func (r *Run) Script(ctx context.Context, script string, pinned map[tfaddr.Provider]*version.Version, extraEnv map[string]string) (*Outcome, error) {
	mirror, bin := r.path("mirror"), r.path("bin")
	err := errors.Join(os.Mkdir(mirror, 0o700), os.Mkdir(bin, 0o700), r.writeCLIConfig(r.providerDirs(), mirror))
	platform := cmp.Or(r.Platform, runtime.GOOS+"_"+runtime.GOARCH)
	for provider, v := range pinned {
		link := filepath.Join(mirror, filepath.FromSlash(provider.String()), v.String(), platform)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(link), 0o700), launch.Link(filepath.Dir(r.Providers[provider]), link))
	}
	names := []string{"terraform"}
	if r.Tofu {
		names = append(names, "tofu")
	}
	for _, name := range names {
		if runtime.GOOS == "windows" {
			name += ".exe"
		}
		err = errors.Join(err, launch.Link(r.Terraform, filepath.Join(bin, name)))
	}
	if err != nil {
		return nil, err
	}

	env := r.env()
	maps.Copy(env, extraEnv)
	for name, value := range env {
		if strings.EqualFold(name, "PATH") {
			env[name] = bin + string(os.PathListSeparator) + value
		}
	}
	var varFiles []string
	for _, file := range r.Sandbox.VarFiles {
		varFiles = append(varFiles, "-var-file="+file)
	}
	env["TF_CLI_ARGS_plan"] = shellquote.Join(varFiles...)
	return r.observe(ctx, shell(r.Sandbox.Dir, script, launch.Spec{Env: env}), nil)
}

// Shell runs one of the user's commands in the current folder and environment.
func (r *Run) Shell(script string) (*Outcome, error) {
	return r.observe(context.Background(), shell(".", script, launch.Spec{Env: UserEnv(), Stop: launch.Gentle}), nil)
}

func shell(dir, script string, spec launch.Spec) command {
	spec.Path = "/bin/sh"
	flag := "-c"
	if runtime.GOOS == "windows" {
		spec.Path, flag = os.Getenv("ComSpec"), "/C"
	}
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		cmd := launch.Command(ctx, dir, spec, flag, script)
		cmd.Stdout, cmd.Stderr = stdout, stderr
		return cmd.Run()
	}
}
