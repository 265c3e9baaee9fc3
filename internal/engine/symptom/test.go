package symptom

import (
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/internal/trial"
)

// judgeTest judges tests that did not all pass, and lack the symptom. Terraform does not say which run
// block an error is from, so the symptom is taken to lie in those that failed at the start.
func (s Matcher) judgeTest(seen Observation) trial.Verdict {
	if unfamiliar := s.unfamiliar(seen); len(unfamiliar) > 0 {
		return s.judgeFailures(unfamiliar)
	}
	failed := slices.DeleteFunc(slices.Sorted(maps.Keys(s.start.Tests)),
		func(run string) bool { return s.start.Tests[run] })
	fenced := seen.Fence != nil && seen.Fence.stoppedIt()
	for _, run := range failed {
		switch _, reached := seen.Tests[run]; {
		case reached:
		case fenced:
			return trial.Untestable(trial.AtFence, "stopped behind the fence before "+run+seen.Fence.whyNotBegun())
		default:
			return trial.Untestable(trial.Inconclusive, "did not get as far as "+run)
		}
	}
	switch {
	case !fenced:
		return gotPast(seen)
	case len(failed) > 0 && !slices.ContainsFunc(failed, func(run string) bool { return !seen.Tests[run] }):
		return trial.Good(trial.AtFence, failed[0]+" passes, and another stops at "+seen.Fence.refusedCall(nil))
	case len(failed) > 0 && seen.Fence.accountsFor(s.Addresses):
		return trial.Good(trial.AtFence, "no failure before "+seen.Fence.refusedCall(s.Addresses))
	}
	return seen.stoppedEarly()
}
