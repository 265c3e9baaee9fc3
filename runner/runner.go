// Package runner runs Terraform in one sandbox, with the given provider builds,
// and says what happened.
//
// No run needs `terraform init`: every provider is given through dev_overrides,
// which outranks whatever the configuration pins.
package runner

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/sandbox/plugin"
	"github.com/tfbisect/tfbisect/internal/secret/spool"
	"github.com/tfbisect/tfbisect/internal/terraform/cliconfig"
	"github.com/tfbisect/tfbisect/workspace"
)

// Main must be the first call of a program that uses this package, which starts
// that program again to supervise each command.
func Main() {
	standInForCLI()
	launch.Main()
}

// A Job says what to run, and where.
type Job struct {
	Terraform string // the executable
	Tofu      bool   // whether that is OpenTofu
	// Platform is the executable's, such as darwin_amd64. Empty means this program's.
	Platform  string
	Sandbox   *workspace.Sandbox
	Providers map[tfaddr.Provider]string // each provider's executable
	// Credentials is CLI configuration to keep, as HCL.
	Credentials string
	// Env is laid over this process's environment, unless the job is sealed.
	Env map[string]string
	// Tmp is a private directory with a path short enough for sockets.
	Tmp string

	Destroy     bool
	NoRefresh   bool
	RefreshOnly bool
	Targets     []string
	Replace     []string
	Parallelism int // 0 for the CLI's default
	// GenerateConfig lets a plan write the configuration of what it imports, to a file that goes with the run.
	GenerateConfig bool
	// AllowReads are the providers whose GET and HEAD requests the user vouches for, so that they pass the fence.
	AllowReads []tfaddr.Provider
	// Seal, if set, confines every command. Such a job can plan and apply behind the fence, and nothing else.
	Seal *Seal
	// Outputs makes Changes list the root outputs that change, too.
	Outputs bool
	// DropIdentities removes from the sandbox's state the resource identities that the providers cannot
	// decode, if that stops a plan, or before a script. It is for releases older than the state.
	DropIdentities bool
	// Tap notes what the providers get and return, for Tapped, and the variables that a script gives, for Assigned.
	Tap bool
	// Tuned trades memory and unread logs for speed.
	Tuned bool
	// Share, if set, is a provider to start once for each plan or fenced apply,
	// rather than several times. Types are then the resource types in use.
	Share tfaddr.Provider
	Types []string

	Timeout time.Duration // for each command
	// Stacks has the providers of a command that times out print their stacks, on Linux.
	Stacks bool
	Log    io.Writer // if set, gets the output as it comes
}

// A Run is a job that is ready for commands. It runs one at a time.
type Run struct {
	Job
	dir string
	// plainDir is dir, or a link to it if its path has characters that would be misread.
	plainDir string
	// stacks is the file for Job.Stacks. It lies beside dir, out of reach of what runs behind the fence.
	stacks string
	// providerDirs are where Terraform finds the providers, or their shims, outside the fence.
	providerDirs     map[tfaddr.Provider]string
	tapped, assigned *spool.Spool
	// ownVariables are the texts of the variables files with which a script began.
	ownVariables []string
}

// Prepare readies a job. Close the result.
func Prepare(job Job) (*Run, error) {
	dir, err := os.MkdirTemp(job.Tmp, "")
	if err != nil {
		return nil, err
	}
	r := &Run{Job: job, dir: dir, providerDirs: map[tfaddr.Provider]string{}}
	if r.plainDir, err = plainName(dir); err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	if job.Stacks {
		r.stacks = dir + ".stacks"
		err = os.WriteFile(r.stacks, nil, 0o600)
	}
	for provider, executable := range r.Providers {
		r.providerDirs[provider] = filepath.Dir(executable)
	}
	if job.Tap {
		err = errors.Join(err, r.tap())
	}
	if err := errors.Join(err, os.Mkdir(r.path("t"), 0o700), r.writeCLIConfig(r.providerDirs, "")); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close removes the saved plan and whatever the providers left in their temporary directory.
func (r *Run) Close() error {
	return errors.Join(r.tapped.Close(), r.assigned.Close(),
		os.RemoveAll(r.dir), os.RemoveAll(r.plainDir), os.RemoveAll(r.stacks))
}

func (r *Run) path(name string) string { return filepath.Join(r.plainDir, name) }

// writeCLIConfig points Terraform at the providers' directories, and away from the
// user's plugin cache and overrides. An init can install from mirror alone.
func (r *Run) writeCLIConfig(dirs map[tfaddr.Provider]string, mirror string) error {
	var text strings.Builder
	text.WriteString("provider_installation {\n  dev_overrides {\n")
	for provider, dir := range dirs {
		dir, err := r.overridePath(dir)
		if err != nil {
			return err
		}
		fmt.Fprintf(&text, "    %s = %s\n", cliconfig.Quote(provider.String()), cliconfig.Quote(dir))
	}
	text.WriteString("  }\n")
	if mirror != "" {
		fmt.Fprintf(&text, "  filesystem_mirror {\n    path = %s\n  }\n", cliconfig.Quote(mirror))
	}
	text.WriteString("}\n")
	if r.Seal == nil {
		text.WriteString(r.Credentials)
	}
	return os.WriteFile(r.path("cli.tfrc"), []byte(text.String()), 0o600)
}

// UserEnv is the user's environment without the variables that would make
// Terraform write outside a sandbox, or run something else than it was asked to.
func UserEnv() map[string]string { return launch.TerraformEnv(nil) }

// tuning spares the work of collecting garbage early and of writing logs that
// Terraform would throw away.
var tuning = map[string]string{
	"GOGC": "400", "TF_LOG_SDK": "off", "TF_LOG_SDK_PROTO": "off", "TF_LOG_SDK_FRAMEWORK": "off",
	"TF_LOG_SDK_MUX": "off", "TF_LOG_SDK_HELPER_SCHEMA": "off",
}

// smallState is the size up to which a command needs so little memory that garbage may pile up further.
const smallState = 1 << 20

var smallTuning = map[string]string{"GOGC": "1600", "GOMEMLIMIT": "1536MiB"}

func (r *Run) env() map[string]string {
	env := map[string]string{}
	if r.Tuned {
		maps.Copy(env, tuning)
		if state, err := os.Stat(r.Sandbox.State); err != nil || state.Size() <= smallState {
			maps.Copy(env, smallTuning)
		}
		// On Windows plugins listen on TCP, where TLS is what keeps other users out.
		if runtime.GOOS != "windows" {
			env["TF_DISABLE_PLUGIN_TLS"] = "1"
		}
	}
	if r.Seal != nil {
		maps.Copy(env, r.Seal.env())
	} else {
		maps.Copy(env, launch.TerraformEnv(r.Env))
	}
	delete(env, "TF_ENCRYPTION") // the sandbox's state is never encrypted
	env["TF_CLI_CONFIG_FILE"] = r.path("cli.tfrc")
	env["PWD"] = r.Sandbox.Dir
	for _, name := range []string{"TMPDIR", "TMP", "TEMP"} {
		env[name] = r.path("t")
	}
	if r.Tap {
		env[plugin.SpoolVar] = string(r.tapped.Address)
	}
	if r.Tofu {
		// OpenTofu may leave a provider's trace out of its output, but logs it.
		env["TF_LOG_PROVIDER"] = "error"
		env["TF_LOG_PATH"] = r.path(providerLog)
	}
	return env
}
