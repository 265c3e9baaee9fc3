package fence

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tfbisect/tfbisect/internal/util/process"
)

const pollInterval = 25 * time.Millisecond

// runInit is the first process in the new namespaces. It builds the fence, runs
// the program and returns its exit code. The kernel kills whatever is left.
func (f *Fence) runInit(args []string) (int, error) {
	signals := make(chan os.Signal, 4)
	children := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGUSR1)
	signal.Notify(children, syscall.SIGCHLD)
	if err := os.Unsetenv(initVar); err != nil {
		return 0, err
	}
	if err := f.enterRoot(); err != nil {
		return 0, err
	}
	if err := raiseLoopback(); err != nil {
		return 0, fmt.Errorf("starting the private loopback interface: %w", err)
	}
	if err := confine(); err != nil {
		return 0, err
	}
	refusals, err := countRefusals()
	if err != nil {
		return 0, err
	}
	defer f.watchDiscards()()
	cmd := &exec.Cmd{Path: args[0], Args: args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	// Shims must read the calls, and Terraform's update check would count as a refusal.
	cmd.Env = append(programEnv(), controlVar+"="+f.Control, "TF_DISABLE_PLUGIN_TLS=1", "CHECKPOINT_DISABLE=1")
	if f.Shared != nil {
		f.Shared.Attach(cmd) // it ends with the namespace
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}

	poll := func() {
		if n, err := countRefusals(); err == nil && n != refusals {
			refusals = n
			f.markRefusal(time.Now())
			f.markRefusalInPlan()
		}
	}
	defer poll()
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			poll()
		case sig := <-signals:
			if sig == os.Interrupt {
				_ = cmd.Process.Signal(sig)
			} else {
				killAllBut(cmd.Process.Pid)
			}
		case <-children:
			if code, done := reap(cmd.Process.Pid); done {
				return code, nil
			}
		}
	}
}

// reap collects the children that have exited, and reports whether program did.
func reap(program int) (code int, done bool) {
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid == program {
			return process.ExitCode(status), true
		}
		if pid <= 0 {
			return 0, false
		}
	}
}

// killAllBut relies on /proc listing only the fence's own processes.
func killAllBut(spare int) {
	for _, pid := range process.All() {
		if pid > 1 && pid != spare {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}
