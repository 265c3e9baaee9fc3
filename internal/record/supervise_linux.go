package record

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
)

// relayed are the signals that are meant for the command.
var relayed = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT}

// ignored are those that this process was started to ignore, as under nohup. They
// are noted before anything asks for them, so that the command can inherit that.
var ignored = slices.DeleteFunc(slices.Clone(relayed), func(s os.Signal) bool { return !signal.Ignored(s) })

type signals chan os.Signal

// catchSignals takes the signals over from the rest of the program, which may end at a second interrupt.
func catchSignals() signals {
	caught := make(signals, 8)
	signal.Reset(relayed...)
	for _, s := range relayed {
		if slices.Contains(ignored, s) {
			signal.Ignore(s)
		} else {
			signal.Notify(caught, s)
		}
	}
	return caught
}

func (s signals) stop() { signal.Stop(s) }

// supervise runs the command in this process group, where a terminal or a CI runner
// signals it directly. A signal that came to this process alone is passed on. No
// other may be, since a second interrupt makes Terraform give up on its state.
func supervise(cmd *exec.Cmd, f *forwarder, caught signals) (exitCode int, err error) {
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("cannot start %s: %w", cmd.Path, err)
	}
	f.follow(cmd.Process.Pid)
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = cmd.Wait() // its state says all
	}()
	for {
		select {
		case s := <-caught:
			if !f.witnessed(s.(syscall.Signal)) {
				_ = cmd.Process.Signal(s)
			}
		case <-done:
			if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
				return 128 + int(status.Signal()), nil
			}
			return cmd.ProcessState.ExitCode(), nil
		}
	}
}
