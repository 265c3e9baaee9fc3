// Package launch runs programs under a supervisor, so that nothing they start
// outlives them or tfbisect. The supervisor, or launcher, is this same
// executable: terraform-exec signals only the process that it started and
// refuses part of the environment, and a launcher in between fixes both. See
// https://github.com/hashicorp/terraform-exec/blob/v0.26.0/tfexec/cmd.go
package launch

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/tfbisect/tfbisect/internal/sandbox/fence"
	"github.com/tfbisect/tfbisect/internal/sandbox/plugin"
)

// StopMode says what happens to a program when its context is cancelled.
type StopMode int

const (
	// Kill ends the whole process tree, as soon as no provider in it is running a program.
	Kill StopMode = iota
	// Drain interrupts the program and kills everything else, so that Terraform
	// prints the diagnostics it has. It is killed 1.5 seconds later.
	Drain
	// Gentle sends one interrupt and waits up to two minutes, so that Terraform
	// can record the real changes it has made. Use it with Command or Shell,
	// which keep a program from Ctrl-C and from a terminal that closes.
	Gentle
	// Interrupt is Ctrl-C at a terminal: it reaches the program's whole group, which then gets time for its traps.
	Interrupt
)

const (
	// finishTime is how long a provider's program may go on before it is terminated.
	finishTime = 10 * time.Second
	// trapTime is how long a program may take to clean up after a signal.
	trapTime = 10 * time.Second
)

func (m StopMode) grace() time.Duration {
	switch m {
	case Drain:
		return 1500 * time.Millisecond
	case Gentle:
		return 2 * time.Minute
	case Interrupt:
		return trapTime
	}
	return 0
}

// waitDelay is how long a launcher gets before it is itself killed. That would
// orphan its descendants, so it is well past the launcher's own deadlines.
func (m StopMode) waitDelay() time.Duration {
	return m.grace() + finishTime + trapTime + 10*time.Second
}

// Spec describes a program to run.
type Spec struct {
	Path  string            // a path, or a name to look up on this process's PATH
	Env   map[string]string // the whole environment; nothing is inherited
	Fence *fence.Fence      // nil runs the program unconfined
	Stop  StopMode
	// Shared, if set, is a provider to start first. Behind a fence, set the fence's own instead.
	Shared *plugin.Shared
	// Stacks, if set, is an existing file for the providers' stacks, which a stop then makes them print.
	Stacks string

	commandLine string // on Windows, what the program gets in place of its arguments
}

// exitCannotStart is the exit code when the program could not be started. The
// cause is on stderr.
const exitCannotStart = 127

const (
	orderVar = "TFBISECT_LAUNCH"
	// A binary built with the race detector otherwise sleeps for a second on exit.
	raceVar, noExitDelay = "GORACE", "atexit_sleep_ms=0"
	// Each variable travels under its own prefixed name. That hides it from
	// terraform-exec and from the launcher's Go runtime, and keeps clear of the
	// system's size limit for a single variable.
	envPrefix = "TFBISECT_ENV_"
)

// order is what a launcher is told to do.
type order struct {
	Path   string
	Fence  *fence.Fence
	Stop   StopMode
	Shared *plugin.Shared
	Stacks string
	Parent int
	// CommandLine is for a Windows program with its own rules of quoting.
	CommandLine string
}

// Terraform returns a terraform-exec handle that runs spec in dir. Do not call
// SetEnv on it. The variables that terraform-exec sets itself, such as
// TF_IN_AUTOMATION, reach Terraform unless spec.Env names them.
func Terraform(dir string, spec Spec) (*tfexec.Terraform, error) {
	self, env, err := spec.launcher()
	if err != nil {
		return nil, err
	}
	tf, err := tfexec.NewTerraform(dir, self)
	if err != nil {
		return nil, err
	}
	if runtime.GOOS != "windows" {
		if err := tf.SetWaitDelay(spec.Stop.waitDelay()); err != nil {
			return nil, err
		}
	}
	return tf, tf.SetEnv(env)
}

// Command returns a command that runs spec in dir. Callers may set its standard
// streams, and must leave Env, Cancel and SysProcAttr alone. A program that a
// signal ends exits with 128 plus the signal's number.
func Command(ctx context.Context, dir string, spec Spec, args ...string) *exec.Cmd {
	self, env, err := spec.launcher()
	cmd := exec.CommandContext(ctx, self, args...)
	if err != nil {
		cmd.Err = err
	}
	cmd.Dir = dir
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.WaitDelay = spec.Stop.waitDelay()
	detach(cmd, spec.Stop)
	return cmd
}

func (s Spec) executable() (string, error) {
	if filepath.Base(s.Path) == s.Path {
		return exec.LookPath(s.Path)
	}
	return s.Path, nil
}

// launcher returns the executable and environment of a launcher for s.
func (s Spec) launcher() (string, map[string]string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", nil, fmt.Errorf("cannot find tfbisect's own executable: %w", err)
	}
	path, err := s.executable()
	if err != nil {
		return "", nil, err
	}
	encoded, err := json.Marshal(order{
		Path: path, Fence: s.Fence, Stop: s.Stop, Shared: s.Shared, Stacks: s.Stacks,
		Parent: os.Getpid(), CommandLine: s.commandLine,
	})
	if err != nil {
		return "", nil, err
	}
	env := map[string]string{orderVar: string(encoded), raceVar: noExitDelay}
	for name, value := range s.Env {
		env[envPrefix+name] = value
	}
	return self, env, nil
}
