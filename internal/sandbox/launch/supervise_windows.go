package launch

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// detach keeps the default of killing the launcher, as Windows cannot send an
// interrupt to one process. A gentle one gets a hidden console of its own,
// which neither Ctrl-C nor the closing of the user's window reaches.
func detach(cmd *exec.Cmd, mode StopMode) {
	if mode == Gentle {
		cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	}
}

// Become runs a program in this process's stead, and exits as it does. It returns only if that cannot be started.
func Become(path string, args []string) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	cmd := exec.Command(path, args...)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	err := cmd.Run()
	if cmd.ProcessState != nil {
		os.Exit(cmd.ProcessState.ExitCode())
	}
	return err
}

// supervise runs cmd in a job object that ends when the launcher does, and
// returns its exit code.
func supervise(o order, cmd *exec.Cmd) (int, error) {
	if o.Fence != nil {
		_, err := o.Fence.Start(cmd)
		return 0, err
	}
	// The console hands Ctrl-C to the program itself.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	job, err := windows.CreateJobObject(nil, nil)
	if err == nil {
		err = windows.AssignProcessToJobObject(job, windows.CurrentProcess())
	}
	// A cancel kills the launcher at once. Real changes must not be cut short by
	// that, so a gentle job is tied to the launcher only once its program is done.
	if err == nil && o.Stop != Gentle {
		err = killOnClose(job)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot keep track of child processes: %w", err)
	}
	if parent, err := os.FindProcess(o.Parent); err == nil {
		go func() {
			if _, err := parent.Wait(); err == nil {
				_ = windows.TerminateJobObject(job, 1)
			}
		}()
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: o.CommandLine}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, err
	}
	_ = killOnClose(job)
	return cmd.ProcessState.ExitCode(), nil
}

func killOnClose(job windows.Handle) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return err
}
