//go:build unix

package launch

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/tfbisect/tfbisect/internal/sandbox/fence"
	"github.com/tfbisect/tfbisect/internal/util/process"
)

const (
	watchInterval = 100 * time.Millisecond
	// sweepLimit bounds the wait for a process that cannot be killed, such as
	// one that sudo started.
	sweepLimit = 2 * time.Second
)

// detach takes a launcher away from the terminal, so that Ctrl-C and a hang-up
// reach it only through the context, and a kill of the caller's group spares it.
func detach(cmd *exec.Cmd, _ StopMode) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// Not an interrupt, which a launcher that is still starting may have inherited as ignored.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
}

// Become replaces this process with a program. It returns only if that cannot be started.
func Become(path string, args []string) error {
	return syscall.Exec(path, append([]string{path}, args...), os.Environ())
}

// notifyStop sends requests to stop to a channel. A hang-up is one, unless it
// was inherited as ignored or would cut real changes short.
func notifyStop(stop chan<- os.Signal, mode StopMode) {
	signal.Notify(stop, os.Interrupt, syscall.SIGTERM)
	switch {
	case signal.Ignored(syscall.SIGHUP):
	case mode == Gentle:
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // the program would inherit an Ignore
	default:
		signal.Notify(stop, syscall.SIGHUP)
	}
}

// supervise runs cmd to its end, leaves none of its descendants alive, and
// returns its exit code.
func supervise(o order, cmd *exec.Cmd) (int, error) {
	// Only on Linux does terraform-exec take the launcher out of the terminal's process group.
	_ = syscall.Setpgid(0, 0)
	interruptIgnored := signal.Ignored(os.Interrupt)
	stop := make(chan os.Signal, 1)
	wake := make(chan os.Signal, 1)
	notifyStop(stop, o.Stop)
	signal.Notify(wake, syscall.SIGUSR2)
	// In a session of its own, a program that prompts on the terminal fails at
	// once. In a background group it would be suspended for ever.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := adoptOrphans(cmd.SysProcAttr); err != nil {
		return 0, err
	}
	stopShared := func() {}
	if o.Shared != nil && o.Fence == nil {
		stopShared = o.Shared.Attach(cmd)
	}
	// terraform-exec cancels with an interrupt, so the launcher ignores that only while the program inherits it.
	if interruptIgnored {
		signal.Ignore(os.Interrupt)
	}
	err := start(o.Fence, cmd)
	signal.Notify(stop, os.Interrupt)
	if err != nil {
		stopShared()
		return 0, err
	}
	exited, empty := reap(cmd.Process.Pid)
	defer sweep(cmd.Process.Pid, empty)
	defer stopShared()

	watch := time.NewTicker(watchInterval)
	defer watch.Stop()
	var deadline <-chan time.Time
	for {
		select {
		case code := <-exited:
			if deadline != nil && o.Stop == Interrupt {
				awaitGroup(cmd.Process.Pid, deadline) // the shell that was started may end before the script in it
			}
			return code, nil
		case <-stop:
			if o.Stop == Kill {
				awaitPrograms(o.Parent)
				return 128 + int(syscall.SIGKILL), nil
			}
			askToStop(o, cmd.Process.Pid, interruptIgnored)
			// A second interrupt would make Terraform give up on its state.
			stop = nil
			deadline = time.After(o.Stop.grace())
		case <-deadline:
			return 128 + int(syscall.SIGKILL), nil
		case <-wake:
		case <-watch.C:
		}
		if os.Getppid() != o.Parent {
			return 128 + int(syscall.SIGKILL), nil
		}
		if deadline != nil && o.Stop == Drain {
			if o.Fence != nil {
				_ = cmd.Process.Signal(syscall.SIGUSR1)
			} else {
				killOthers(cmd.Process.Pid)
			}
		}
	}
}

// askToStop interrupts a program, after its providers' stacks have gone to a file if one is named.
func askToStop(o order, pid int, interruptIgnored bool) {
	if o.Stop == Drain && o.Fence == nil { // behind a fence, a program can leave nothing behind
		defer awaitOrphans(o.Parent, descendants().programs)
	}
	if o.Stacks != "" {
		defer dumpStacks(o.Stacks)()
	}
	switch {
	case o.Stop != Interrupt:
		_ = syscall.Kill(pid, syscall.SIGINT)
	case interruptIgnored: // which a shell cannot trap
		_ = syscall.Kill(-pid, syscall.SIGTERM)
	default:
		_ = syscall.Kill(-pid, syscall.SIGINT)
	}
}

// awaitGroup waits until a process group is empty.
func awaitGroup(group int, deadline <-chan time.Time) {
	for syscall.Kill(-group, 0) == nil {
		select {
		case <-deadline:
			return
		case <-time.After(watchInterval):
		}
	}
}

func start(f *fence.Fence, cmd *exec.Cmd) error {
	if f == nil {
		return cmd.Start()
	}
	_, err := f.Start(cmd) // the proxy ends with this process
	return err
}

// reap collects every child, adopted ones too. It reports the exit code of pid,
// and closes empty when no child is left.
func reap(pid int) (exited <-chan int, empty <-chan struct{}) {
	code := make(chan int, 1)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			var status syscall.WaitStatus
			got, err := syscall.Wait4(-1, &status, 0, nil)
			switch {
			case errors.Is(err, syscall.EINTR):
			case err != nil:
				return
			case got == pid:
				code <- process.ExitCode(status)
			}
		}
	}()
	return code, done
}

// sweep kills until nothing is left, as a process may fork while it is hunted.
func sweep(pid int, empty <-chan struct{}) {
	_ = syscall.Kill(-pid, syscall.SIGKILL)
	limit := time.After(sweepLimit)
	for {
		select {
		case <-empty:
			return
		case <-limit:
			return
		case <-time.After(5 * time.Millisecond):
			killOthers(0)
		}
	}
}

// killOthers kills every descendant of this process except spare.
func killOthers(spare int) {
	for _, pid := range process.ReadTree().Descendants(os.Getpid()) {
		if pid != spare {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}
