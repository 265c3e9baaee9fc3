package exectrace

import (
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

// suspendAfter has Ctrl-Z stop this process only after the command, until end is called. A traced process stops once
// its tracer has passed the signal on, so a tracer that stopped at the same time would leave it running. See
// "Signal-delivery-stop" in https://man7.org/linux/man-pages/man2/ptrace.2.html.
func suspendAfter(stopped *atomic.Bool) (end func()) {
	caught := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU} {
		if !signal.Ignored(s) { // else the command is to inherit that
			signal.Notify(caught, s)
		}
	}
	go func() {
		for range caught {
			if comesToRest(stopped) {
				_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // Go cannot give the caught signal its default back
			}
		}
	}()
	return func() {
		signal.Stop(caught)
		close(caught)
	}
}

// comesToRest reports whether the command stops soon, and stays so while the processes below it follow.
// It does not if the signal was for this process alone.
func comesToRest(stopped *atomic.Bool) bool {
	const step, steps = 100 * time.Millisecond, 50
	for range steps {
		before := stopped.Load()
		time.Sleep(step)
		if before && stopped.Load() {
			return true
		}
	}
	return false
}
