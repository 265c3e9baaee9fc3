package exectrace

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrCannotTrace means that the command has not run, and may be started in the ordinary way.
var ErrCannotTrace = errors.New("its programs cannot be followed with ptrace")

// Start starts cmd, and returns a function to call in place of cmd.Wait. After an error, cmd cannot be used again.
func Start(cmd *exec.Cmd, job Job) (wait func() syscall.WaitStatus, err error) {
	if isPrivileged(cmd.Path) {
		return nil, fmt.Errorf("%w: %s would lose its privileges", ErrCannotTrace, cmd.Path)
	}
	started := make(chan error)
	ended := make(chan *syscall.WaitStatus, 1)
	suspended := &atomic.Bool{}
	end := suspendAfter(suspended)
	onOwnThread(func() {
		t := &tracer{job: job, processes: map[int]*process{}, threads: map[int]*process{}, suspended: suspended}
		err := t.start(cmd)
		started <- err
		if err == nil {
			ended <- t.run()
		}
	})
	if err := <-started; err != nil {
		end()
		return nil, err
	}
	return func() syscall.WaitStatus {
		defer end()
		status := <-ended
		_ = cmd.Wait() // if the tracer has taken the status, this only waits for the streams
		if status == nil {
			return cmd.ProcessState.Sys().(syscall.WaitStatus)
		}
		return *status
	}, nil
}

// onOwnThread runs work on a thread that ends with it. A tracer is a thread, and its end lets every process go.
func onOwnThread(work func()) {
	running := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() { // Go never ends the main thread, so hold it while another is taken
			onOwnThread(work)
			runtime.UnlockOSThread()
			close(running)
			return
		}
		close(running)
		work()
	}()
	<-running
}

// start leaves the command followed and about to run its first instruction, or else not running.
func (t *tracer) start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	if err := cmd.Start(); errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS) {
		return fmt.Errorf("%w: %w", ErrCannotTrace, err)
	} else if err != nil {
		return err
	}
	t.root = cmd.Process.Pid
	if err := t.seizeRoot(cmd.Path); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return fmt.Errorf("%w: %w", ErrCannotTrace, err)
	}
	return nil
}

// seizeRoot trades the tracing that Go can ask for against PTRACE_SEIZE, which alone keeps Ctrl-Z working.
// See "Group-stop" in https://man7.org/linux/man-pages/man2/ptrace.2.html.
func (t *tracer) seizeRoot(path string) error {
	if err := awaitStop(t.root); err != nil {
		return err
	}
	if _, err := syscallInfoOf(t.root); err != nil {
		return fmt.Errorf("it needs Linux 5.3 or later, on amd64 or arm64: %w", err)
	}
	root := &process{rule: t.job.Rule}
	t.processes[t.root] = root
	t.threads[t.root] = root
	t.decide(t.root, root, path)
	if err := ptrace(unix.PTRACE_DETACH, t.root, uintptr(unix.SIGSTOP)); err != nil {
		return err
	}
	if err := awaitStop(t.root); err != nil {
		return err
	}
	const options = unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK |
		unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACESYSGOOD
	if err := ptrace(unix.PTRACE_SEIZE, t.root, options); err != nil {
		return err
	}
	return unix.Kill(t.root, unix.SIGCONT)
}

func awaitStop(pid int) error {
	_, status, err := wait4(pid, unix.WUNTRACED)
	if err == nil && !status.Stopped() {
		return errors.New("the command ended before it began")
	}
	return err
}

func wait4(pid, options int) (int, syscall.WaitStatus, error) {
	for {
		var status syscall.WaitStatus
		changed, err := syscall.Wait4(pid, &status, options, nil)
		if !errors.Is(err, unix.EINTR) {
			return changed, status, err
		}
	}
}

// isPrivileged reports whether a program gains rights when it starts, as sudo and snap's launcher do.
// The kernel withholds those from a program that is being traced.
func isPrivileged(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	_, err = unix.Getxattr(path, "security.capability", nil)
	return err == nil || info.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0
}
