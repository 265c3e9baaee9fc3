package probe

import (
	"context"
	"fmt"
	"time"

	"github.com/tfbisect/tfbisect/internal/trial"
)

// nearLimitTries is how often a run must end in time, if it came close to the limit.
const nearLimitTries = 3

// nearLimit reports whether a run ended in time, but so late that it might not do so again.
func nearLimit(run Run, limit time.Duration) bool {
	return !run.Seen.TimedOut() && run.Seen.Inconclusive == nil && run.Seen.Took > limit*4/5
}

// repeatNearLimit repeats a timed run that came close to the limit. A release
// that falls on both sides of it is neither good nor bad, unless it is to be the start.
func (p Prober) repeatNearLimit(ctx context.Context, first Run) (Run, error) {
	if !p.Command.Timed || !nearLimit(first, p.Timeout) {
		return first, nil
	}
	for range nearLimitTries - 1 {
		again, err := p.tryUntilConclusive(ctx, first.Request)
		first.Took += again.Took
		switch {
		case err != nil || again.Seen.TimedOut() && p.baseline == nil:
			return again, err
		case again.Seen.TimedOut():
			first.Seen.Inconclusive = new(trial.Untestable(trial.NearLimit, fmt.Sprintf(
				"too close to the limit to tell: took %s, and then timed out",
				first.Seen.Took.Round(100*time.Millisecond))))
			return first, nil
		}
	}
	return first, nil
}
