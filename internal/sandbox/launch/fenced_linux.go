package launch

import (
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// runFenced goes without a launcher. The fence's first process dies with
// this one and takes all the others with it, which is what a launcher is for.
func runFenced(ctx context.Context, dir string, spec Spec, args []string, stdout, stderr io.Writer) error {
	// That death follows the thread which started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	path, err := spec.executable()
	if err != nil {
		return err
	}
	cmd := &exec.Cmd{Path: path, Args: append([]string{path}, args...), Dir: dir, Stdout: stdout, Stderr: stderr}
	cmd.Env = []string{raceVar + "=" + noExitDelay}
	for name, value := range spec.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	stopProxy, err := spec.Fence.Start(cmd)
	if err != nil {
		return err
	}
	defer stopProxy()
	ended := make(chan struct{})
	defer close(ended)
	defer context.AfterFunc(ctx, func() { drain(cmd.Process, spec.Stop.grace(), ended) })()
	return cmd.Wait()
}

// drain interrupts the program behind a fence, kills the rest there, and after a while kills the program too.
func drain(fence *os.Process, grace time.Duration, ended <-chan struct{}) {
	_ = fence.Signal(os.Interrupt)
	for deadline := time.After(grace); ; {
		_ = fence.Signal(syscall.SIGUSR1)
		select {
		case <-ended:
			return
		case <-deadline:
			_ = fence.Kill()
			return
		case <-time.After(watchInterval):
		}
	}
}
