package record

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"github.com/tfbisect/tfbisect/internal/util/process"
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

// A running is the user's command. It is in this process group, where a terminal or a CI runner signals it directly.
type running struct {
	process *os.Process
	wait    func() syscall.WaitStatus
}

func startPlain(cmd *exec.Cmd) (*running, error) {
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", cmd.Path, err)
	}
	return &running{process: cmd.Process, wait: func() syscall.WaitStatus {
		_ = cmd.Wait() // its state says all
		return cmd.ProcessState.Sys().(syscall.WaitStatus)
	}}, nil
}

// supervise waits for the command. A signal that came to this process alone is passed
// on. No other may be, since a second interrupt makes Terraform give up on its state.
func supervise(command *running, f *forwarder, caught signals) (exitCode int) {
	f.follow(command.process.Pid)
	ended := make(chan syscall.WaitStatus)
	go func() { ended <- command.wait() }()
	for {
		select {
		case s := <-caught:
			if !f.witnessed(s.(syscall.Signal)) {
				_ = command.process.Signal(s)
			}
		case status := <-ended:
			return process.ExitCode(status)
		}
	}
}
