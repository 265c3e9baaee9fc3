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

// The least that a search allows a command, and an apply that the fence has refused, however quick the start was.
const (
	shortestTimeout  = 5 * time.Minute
	shortestPatience = 3 * time.Second
)

// firstPatience is what a refused apply gets when nothing is known of how long it needs.
const firstPatience = 8 * time.Second

// timeout is the user's. Otherwise it is generous at first, and then goes by what the start release needed.
func (p Prober) timeout() time.Duration {
	if p.Command.Writes() {
		return cmp.Or(p.Timeout, FirstTimeout)
	}
	return cmp.Or(p.Timeout, p.pacedTimeout, FirstTimeout)
}

// fenceLimits never give an apply less time than the start release took to fail.
func (p Prober) fenceLimits() runner.FenceLimits {
	if !p.searching || p.baseline.Seen.Fence == nil || p.Command.Timed {
		return p.limitsWithPatience(firstPatience)
	}
	limits := p.limitsWithPatience(max(shortestPatience, p.baseline.Seen.Took*3/2))
	if !p.Command.Replan {
		limits.Until = watched(p.baseline.Seen)
	}
	return limits
}

func (p Prober) limitsWithPatience(patience time.Duration) runner.FenceLimits {
	idle := max(time.Minute, 10*patience)
	if p.Command.Kind == trial.FencedCommand { // which prints nothing while a run block works
		idle = FirstTimeout
	}
	return runner.FenceLimits{Patience: patience, Idle: cmp.Or(p.Timeout, idle)}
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
