package probe

import (
	"cmp"
	"time"

	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
)

// FirstTimeout limits a command when nothing is known of how long it needs.
const FirstTimeout = 30 * time.Minute

// defaultTimeout is generous at first, and then goes by what the start release needed.
func defaultTimeout(start *Run, command trial.Command) time.Duration {
	if start == nil || command.Writes() {
		return FirstTimeout
	}
	// A healthy release has the rest of the run to do, which a crash cuts short.
	return max(5*time.Minute, (10 * start.Took).Round(time.Minute))
}

// fenceLimits never give an apply less time than the start release took to fail.
func fenceLimits(start *Run, command trial.Command, timeout time.Duration) runner.FenceLimits {
	limits := runner.FenceLimits{Patience: 8 * time.Second}
	if start != nil && start.Seen.Fence != nil && !command.Timed {
		limits.Patience = max(3*time.Second, start.Seen.Took*3/2)
		if !command.Replan {
			limits.Until = watched(start.Seen)
		}
	}
	limits.Idle = cmp.Or(timeout, max(time.Minute, 10*limits.Patience))
	if command.Kind == trial.FencedCommand { // which prints nothing while a run block works
		limits.Idle = cmp.Or(timeout, FirstTimeout)
	}
	return limits
}

// watched returns the changes whose success settles the verdict on every symptom, or nil if there are no such.
func watched(start symptom.Observation) (addresses []string) {
	for _, s := range symptom.MatchersFor(start, start.Failures...) {
		own := s.Watched()
		if len(own) == 0 {
			return nil
		}
		addresses = append(addresses, own...)
	}
	return addresses
}
