package symptom

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A Fence says how far an apply got behind the fence.
type Fence struct {
	// Started and Finished hold the resources whose changes began, and succeeded.
	Started  map[string]bool `json:"started,omitempty"`
	Finished map[string]bool `json:"finished,omitempty"`
	// Refused is set if the fence refused anything, and RefusedChange if it did so during a change.
	Refused       bool `json:"refused,omitempty"`
	RefusedChange bool `json:"refused_change,omitempty"`
	// Stopped is set if tfbisect ended the apply.
	Stopped bool `json:"stopped,omitempty"`
	// Errors are those that were put down to the fence, or to stopping the apply.
	Errors []Symptom `json:"errors,omitempty"`
	// Requests are those that were refused, and Stops gives the one that each resource failed at, where that is known.
	Requests []string          `json:"requests,omitempty"`
	Stops    map[string]string `json:"stops,omitempty"`
}

func fenceOf(res trial.Result) *Fence {
	if res.Fence == nil {
		return nil
	}
	return &Fence{
		Started: res.Started, Finished: res.Finished, Errors: ofErrors(res.Fence.Errors),
		Refused: res.Fence.Refused, RefusedChange: res.Fence.RefusedChange, Stopped: res.Fence.Stopped,
		Requests: res.Fence.Requests, Stops: stopsOf(res.Fence.Errors, res.Fence.Requests),
	}
}

// stoppedIt reports whether the fence accounts for an apply that has neither a summary nor a failure.
func (f *Fence) stoppedIt() bool { return len(f.Errors) > 0 || f.Stopped }

// MayBeTheFence reports whether a refusal could lie behind a failure that does not say so.
func (o Observation) MayBeTheFence() bool {
	return o.Fence != nil && o.Fence.RefusedChange && len(o.Failures) > 0 &&
		!slices.ContainsFunc(o.Failures, func(s Symptom) bool { return s.Blames })
}

// BlamingFenceFor returns a copy in which an error is put down to the fence.
func (o Observation) BlamingFenceFor(s Symptom) Observation {
	o.Failures = slices.DeleteFunc(slices.Clone(o.Failures), s.same)
	o.Fence = new(*o.Fence)
	o.Fence.Errors = append(slices.Clip(o.Fence.Errors), s)
	return o
}

// Watched returns the resources whose progress tells a fenced run's verdict: those whose
// changes were under way when the symptom showed.
func (s Matcher) Watched() (addresses []string) {
	if f := s.start.Fence; f != nil {
		for address := range f.Started {
			if !f.Finished[address] && (len(s.Addresses) == 0 || slices.Contains(s.Addresses, address)) {
				addresses = append(addresses, address)
			}
		}
	}
	if len(addresses) == 0 {
		return s.Addresses
	}
	slices.Sort(addresses)
	return addresses
}

// judgeFenced judges an apply that stopped short behind the fence, without the symptom.
func (s Matcher) judgeFenced(seen Observation) trial.Verdict {
	f := seen.Fence
	watched := s.Watched()
	unfamiliar := s.unfamiliar(seen)
	for _, address := range watched {
		switch {
		case f.Started[address]:
		case len(unfamiliar) > 0 && !f.Refused:
			return s.judgeFailures(unfamiliar)
		default:
			const format = "stopped behind the fence before the change to %s began%s"
			return trial.Untestable(trial.AtFence, fmt.Sprintf(format, address, f.whyNotBegun()))
		}
	}
	_, crashed := seen.Crash()
	short := f.shortOfWrite(watched, s.start.Replay)
	switch {
	case len(watched) > 0 && !slices.ContainsFunc(watched, func(address string) bool { return !f.Finished[address] }):
		return trial.Good(trial.Ended, "the change to "+words.List(watched)+" finished")
	case len(unfamiliar) > 0 && (crashed || !f.accountsFor(watched)):
		verdict := s.judgeFailures(unfamiliar)
		if seen.MayBeTheFence() {
			return trial.Untestable(trial.AtFence,
				"failed after the fence refused a call, which may be the cause: "+verdict.Reason)
		}
		return verdict
	case len(seen.Failures) > 0 && !f.stoppedIt():
		return gotPast(seen)
	case len(watched) == 0:
		return trial.Untestable(trial.AtFence,
			"ran into the fence, and the failure names no resource whose change could be followed")
	case short != "":
		return trial.Untestable(trial.AtFence, short)
	case len(f.Errors) > 0 || f.Refused:
		return trial.Good(trial.AtFence, "no failure before "+f.refusedCall(watched))
	}
	return trial.Untestable(trial.AtFence, "stopped behind the fence during the change to "+words.List(watched))
}

// accountsFor reports whether each of the changes finished or ended at the fence.
func (f *Fence) accountsFor(addresses []string) bool {
	for _, address := range addresses {
		refused := slices.ContainsFunc(f.Errors, func(s Symptom) bool {
			return s.Kind == failure.Error && slices.Contains(s.Addresses, address)
		})
		if !refused && !f.Finished[address] {
			return false
		}
	}
	return len(addresses) > 0
}
