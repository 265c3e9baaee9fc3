package symptom

import (
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/replay"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func notRecorded(use replay.Use, request string) trial.Verdict {
	if use.Blank {
		return trial.Untestable(trial.AtFence, "needs the reply to "+request+", which the fence refused")
	}
	return trial.Untestable(trial.NotRecorded, "asks for "+request+", which is not in the recording")
}

func endOfRecording(use replay.Use, request string) trial.Verdict {
	if use.Blank {
		return trial.Good(trial.AtFence, "no failure before "+request+", which the fence refused")
	}
	return trial.Good(trial.EndOfRecording,
		"no failure on the recorded replies; then asks for "+request+", which is not recorded")
}

// judgeReplay judges a replayed run that lacks the symptom. One that left the
// recording too early may never have met the reply that sets the symptom off.
func (s Matcher) judgeReplay(seen Observation) trial.Verdict {
	if seen.Inconclusive != nil || s.start.Replay == nil {
		return s.judgeAbsent(seen)
	}
	use := *seen.Replay
	failing := *s.start.Replay
	if write, found := s.inPlaceOfRejected(seen); found {
		return write.verdict()
	}
	for _, miss := range use.NewMisses(failing) {
		// A provider that goes on after a refusal may do so on another path.
		beside := s.hasSuspects() && miss.IsBeside(failing)
		if !beside && !seen.Fence.stoppedAt(miss.Request) && !use.HadAll(failing, miss.After) {
			return notRecorded(use, miss.Request)
		}
	}
	verdict := s.judgeAbsent(seen)
	hadAll := use.HadAll(failing, len(use.Replies))
	switch {
	case seen.Ended || seen.Phase > s.start.Phase || s.changesFinished(seen):
		return verdict
	case len(use.Misses) == 0 && verdict.Cause == trial.AtFence && verdict.Is == bisect.Good && !hadAll:
		return trial.Untestable(trial.AtFence, "stopped behind the fence before it had taken the recorded replies")
	case len(use.Misses) == 0:
		return verdict
	}
	// A resource that fails at a refusal takes no more, so here it does not matter when the replies were taken.
	request := s.requestAt(seen)
	switch {
	case !hadAll && !s.hadOwn(seen) || s.change != nil && seen.Plan == nil:
		return notRecorded(use, request)
	case verdict.Cause != trial.AtFence:
		return verdict
	case verdict.Is == bisect.Good || seen.Phase == trial.Planning && s.aloneWasStopped(seen):
		return endOfRecording(use, request)
	}
	return notRecorded(use, request)
}

// hasSuspects reports whether the reply that set the symptom off is among the suspects of the start's replay.
func (s Matcher) hasSuspects() bool {
	return s.Kind == failure.Crash ||
		s.Kind == failure.Error && !s.Blames && len(s.start.Failures) <= len(s.start.Replay.Rejected)
}

// ownStops returns the misses at which the symptom's resources may have stopped. Several may have one name.
func (s Matcher) ownStops(seen Observation) []replay.Miss {
	return slices.DeleteFunc(slices.Clone(seen.Replay.Misses), func(m replay.Miss) bool {
		return seen.Fence == nil || !slices.ContainsFunc(s.Watched(), func(address string) bool {
			return seen.Fence.Stops[address] == m.Request
		})
	})
}

// hadOwn reports whether a run has taken the replies that the symptom's own resources took in the start.
func (s Matcher) hadOwn(seen Observation) bool {
	stops := s.ownStops(seen)
	return len(stops) > 0 && !slices.ContainsFunc(stops, func(stop replay.Miss) bool {
		return !seen.Replay.HadAll(s.start.Replay.Own(stop), len(seen.Replay.Replies))
	})
}

// inPlaceOfRejected returns the write that a run sent in place of one that the API rejected in the start,
// unless it is known to be another resource's.
func (s Matcher) inPlaceOfRejected(seen Observation) (_ OtherWrite, found bool) {
	if seen.Replay == nil || s.start.Replay == nil {
		return OtherWrite{}, false
	}
	for _, miss := range seen.Replay.NewMisses(*s.start.Replay) {
		isOwn := slices.ContainsFunc(s.ownStops(seen), func(stop replay.Miss) bool { return stop.Key == miss.Key })
		unplaced := !seen.Fence.stoppedAt(miss.Request) && s.Kind == failure.Error && len(s.start.Failures) == 1
		if slices.Contains(s.start.Replay.Rejected, miss.Rejected) && (isOwn || unplaced) {
			return OtherWrite{Request: miss.Request, Fields: miss.Fields}, true
		}
	}
	return OtherWrite{}, false
}

// changesFinished reports whether the changes that the symptom came from have all succeeded.
func (s Matcher) changesFinished(seen Observation) bool {
	watched := s.Watched()
	return seen.Phase == trial.Applying && seen.Fence != nil && len(watched) > 0 &&
		!slices.ContainsFunc(watched, func(address string) bool { return !seen.Fence.Finished[address] })
}

// aloneWasStopped reports whether a plan was stopped only in the symptom's own resources.
// A plan does not say what it has begun, so any other may be one that they were waiting for.
func (s Matcher) aloneWasStopped(seen Observation) bool {
	f := seen.Fence
	return s.start.Phase == trial.Planning && len(s.unfamiliar(seen)) == 0 && !f.Stopped && len(f.Errors) > 0 &&
		!slices.ContainsFunc(s.Addresses, f.failedToLogIn) &&
		!slices.ContainsFunc(f.Errors, func(e Symptom) bool {
			other := func(address string) bool { return !slices.Contains(s.Addresses, address) }
			return len(e.Addresses) == 0 || slices.ContainsFunc(e.Addresses, other)
		})
}

// requestAt names the unrecorded request that bears most on the symptom, in a run that has one.
func (s Matcher) requestAt(seen Observation) string {
	if seen.Fence != nil {
		for _, address := range slices.Concat(s.Watched(), s.Addresses) {
			if request := seen.Fence.Stops[address]; request != "" {
				return request
			}
		}
	}
	return slices.Concat(seen.Replay.NewMisses(*s.start.Replay), seen.Replay.Misses)[0].Request
}

// stoppedAt reports whether some resource is known to have failed at a request. f may be nil.
func (f *Fence) stoppedAt(request string) bool {
	return f != nil && slices.Contains(slices.Collect(maps.Values(f.Stops)), request)
}

// stoppedWhileReading reports whether the fence stopped a command that makes no change, as it can a sealed one.
func (o Observation) stoppedWhileReading() bool {
	return o.Fence != nil && o.Phase != trial.Applying && (o.Phase == trial.Planning || o.Fence.stoppedIt())
}

// stoppedEarly is the verdict on a command other than an apply that the fence stopped.
func (o Observation) stoppedEarly() trial.Verdict {
	return trial.Untestable(trial.AtFence, "the "+o.Phase.Noun()+" was stopped behind the fence"+o.Fence.whyNotBegun())
}

// verdictOnMisses judges a replayed run that has no failure, with no failing run to hold it
// against. The recording's own end stands in for that. It reports false if nothing was missed.
func verdictOnMisses(use *replay.Use) (_ trial.Verdict, missed bool) {
	if use == nil || len(use.Misses) == 0 {
		return trial.Verdict{}, false
	}
	if use.Blank { // a provider went on after the earlier ones
		return endOfRecording(*use, use.Misses[len(use.Misses)-1].Request), true
	}
	if first := use.Misses[0]; first.After < use.Recorded {
		return notRecorded(*use, first.Request), true
	}
	return endOfRecording(*use, use.Misses[0].Request), true
}

// VerdictShortOfFailure is Verdict for a replay that should have met a failure. The recording's end
// does not stand in for that one, which may lie in a call that could not be recorded.
func (o Observation) VerdictShortOfFailure() trial.Verdict {
	verdict := o.Verdict()
	if verdict.Cause == trial.EndOfRecording {
		return notRecorded(*o.Replay, o.Replay.Misses[0].Request)
	}
	return verdict
}

func maskedUse(use replay.Use, mask func(string) string) *replay.Use {
	use.Misses = slices.Clone(use.Misses)
	for i := range use.Misses {
		use.Misses[i].Request = mask(use.Misses[i].Request)
		use.Misses[i].Fields = slices.Clone(use.Misses[i].Fields)
		for j, name := range use.Misses[i].Fields { // the key of a map may be anything
			use.Misses[i].Fields[j] = mask(name)
		}
	}
	use.Alterations = slices.Clone(use.Alterations)
	for i, a := range use.Alterations {
		a.Request = mask(a.Request)
		a.Differences = slices.Clone(a.Differences)
		for j, d := range a.Differences {
			a.Differences[j].Field = mask(d.Field)
		}
		use.Alterations[i] = a
	}
	return &use
}
