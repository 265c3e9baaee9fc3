package symptom

import (
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A Matcher is a symptom together with the run that showed it, against which other runs are judged.
type Matcher struct {
	Symptom
	start Observation
	// beside holds the errors of that run, by key.
	beside map[string]Symptom
}

// MatchersFor prepares to judge runs by symptoms that the start showed.
func MatchersFor(start Observation, symptoms ...Symptom) []Matcher {
	beside := map[string]Symptom{}
	for _, s := range start.Failures {
		if s.Kind == failure.Error {
			beside[s.Key] = s
		}
	}
	sought := make([]Matcher, len(symptoms))
	for i, s := range symptoms {
		sought[i] = Matcher{Symptom: s, start: start, beside: beside}
	}
	return sought
}

// IsConsequence reports whether the symptom is an error that only follows another in the start. A change ends at
// its first error, so any other about the same instances tells of what that has left undone.
func (s Matcher) IsConsequence() bool {
	if s.Kind != failure.Error || s.start.Phase != trial.Applying || len(s.Addresses) == 0 {
		return false
	}
	failed := map[string]bool{}
	for _, earlier := range s.start.Failures {
		if earlier.Key == s.Key {
			return !slices.ContainsFunc(s.Addresses, func(address string) bool { return !failed[address] })
		}
		for _, address := range earlier.Addresses {
			failed[address] = true
		}
	}
	return false
}

// Judge says whether a run shows the symptom. It is absent only if the run got far enough to show it.
func (s Matcher) Judge(seen Observation) trial.Verdict {
	return s.weighAlterations(seen, s.judgeAsRun(seen))
}

func (s Matcher) judgeAsRun(seen Observation) trial.Verdict {
	if s.change != nil {
		if verdict := s.judgePlan(seen); verdict.Is == bisect.Bad {
			return verdict
		}
	} else if message, present := s.findIn(seen); present {
		return trial.Verdict{Is: bisect.Bad, Cause: trial.Shown, Reason: message}
	}
	if seen.Replay != nil {
		return s.judgeReplay(seen)
	}
	return s.judgeAbsent(seen)
}

// judgeAbsent judges a run that lacks the symptom by how far it got.
func (s Matcher) judgeAbsent(seen Observation) trial.Verdict {
	seen.Replay = nil // what it missed has been weighed
	if s.change != nil {
		return s.judgePlan(seen)
	}
	switch {
	case seen.Phase > s.start.Phase:
		return ended(s.start.Phase)
	case seen.Ended || seen.Inconclusive != nil:
		return seen.Verdict()
	case seen.Phase == trial.PhaseOf(tfcmd.Test):
		return s.judgeTest(seen)
	case seen.stoppedWhileReading() && len(s.unfamiliar(seen)) == 0:
		return seen.stoppedEarly()
	case seen.Phase < s.start.Phase || seen.Phase == trial.Scripting: // nothing shows how far a script got
		return s.judgeFailures(seen.Failures)
	case seen.Fence != nil && seen.Phase == trial.Applying:
		return s.judgeFenced(seen)
	}
	if unfamiliar := s.unfamiliar(seen); len(unfamiliar) > 0 {
		return s.judgeFailures(unfamiliar)
	}
	return gotPast(seen)
}

// findIn returns the symptom's message in a run that has it.
func (s Matcher) findIn(seen Observation) (message string, present bool) {
	if s.anyMatch {
		if !seen.Matches {
			return "", false
		}
		return matching(seen).Message, true
	}
	if s.Kind == failure.Warning {
		// Under --match, any warning whose words fit is the same symptom.
		same := func(w Symptom) bool { return w.Key == s.Key || w.MatchesRule && s.MatchesRule }
		i := slices.IndexFunc(seen.Warnings, same)
		if i < 0 {
			return "", false
		}
		return seen.Warnings[i].Message, true
	}
	candidates := seen.Failures
	if seen.Fence != nil {
		// An error that was put down to the fence is not the fence's if the start showed it alone.
		candidates = slices.Concat(candidates, seen.Fence.Errors)
	}
	if i := slices.IndexFunc(candidates, s.same); i >= 0 {
		return candidates[i].Message, true
	}
	return "", false
}

// unfamiliar returns the failures that may have kept the symptom from showing: all but the
// errors that the start gave beside it, about the same resources.
func (s Matcher) unfamiliar(seen Observation) []Symptom {
	return slices.DeleteFunc(slices.Clone(seen.Failures), func(got Symptom) bool {
		old, familiar := s.beside[got.Key]
		if !familiar && got.WordsKey != "" {
			old, familiar = s.beside[got.WordsKey]
		}
		return familiar &&
			!slices.ContainsFunc(got.Addresses, func(address string) bool { return !old.concerns(address) })
	})
}

// NewErrors returns the errors of a second run of the start release that the first
// did not have. There are none if a crash may have kept them from showing then.
func (s Matcher) NewErrors(again Observation) []Symptom {
	if _, crashed := s.start.Crash(); crashed {
		return nil
	}
	return slices.DeleteFunc(s.unfamiliar(again), func(got Symptom) bool { return got.Kind != failure.Error })
}

// Reworded reports whether two more runs of the start release have errors in the symptom's place that differ again.
func (s Matcher) Reworded(one, other Observation) bool {
	if s.Kind != failure.Error || s.Judge(one).Cause != trial.Failed || s.Judge(other).Cause != trial.Failed {
		return false
	}
	return slices.ContainsFunc(s.unfamiliar(one), func(got Symptom) bool {
		return !slices.ContainsFunc(other.Failures, got.same)
	})
}

func gotPast(seen Observation) trial.Verdict {
	return trial.Good(trial.OtherErrors, "free of this, but still fails: "+seen.Failures[0].Message)
}

// judgeFailures judges a run by the failures that it has instead of the symptom. A crash that the start had beside
// the symptom did not take its place, so it decides only if there is nothing else.
func (s Matcher) judgeFailures(failures []Symptom) trial.Verdict {
	first := failures[0]
	old, crashed := s.start.Crash()
	familiar := crashed && old.same(first)
	if familiar && len(failures) > 1 {
		failures = failures[1:]
	}
	verdict := verdictOn(failures)
	if familiar && verdict.Cause == trial.Crashed {
		verdict.Reason += ", as on the start release"
	}
	verdict.Hidden = first.Kind == failure.Crash && s.Kind != failure.Crash
	return verdict
}

func (s Matcher) judgePlan(seen Observation) trial.Verdict {
	switch {
	case seen.Plan == nil && len(seen.Failures) > 0 && seen.Inconclusive == nil:
		return s.judgeFailures(seen.Failures)
	case seen.Plan == nil && seen.Inconclusive == nil && seen.Phase == trial.Applying && !seen.Ended:
		return trial.Untestable(trial.AtFence,
			"the apply stopped at "+seen.Fence.refusedCall(nil)+", so no plan followed")
	case seen.Plan == nil && !seen.Ended:
		return seen.Verdict()
	case seen.Plan == nil:
		return trial.Untestable(trial.Inconclusive, "the plan's changes were not read")
	case seen.Plan.Unreadable != "":
		return trial.Untestable(trial.Inconclusive, seen.Plan.Unreadable)
	}
	if c, present := seen.Plan.find(*s.change); present {
		return trial.Verdict{Is: bisect.Bad, Cause: trial.Shown, Reason: c.String()}
	}
	if i := slices.IndexFunc(seen.Plan.Changes, func(c Change) bool { return !c.FromConfig }); i >= 0 {
		return trial.Good(trial.OtherChanges, "free of this, though "+seen.Plan.Changes[i].String())
	}
	if seen.Phase == trial.Replanning {
		return trial.Good(trial.Ended, "the plan after the apply has no such change")
	}
	return ended(trial.Planning)
}

func ended(phase trial.Phase) trial.Verdict {
	return trial.Good(trial.Ended, "the "+phase.Noun()+" ran to its end")
}

// Verdict judges a run with no symptom in mind, so it is never bad.
func (o Observation) Verdict() trial.Verdict {
	onMisses, missed := verdictOnMisses(o.Replay)
	switch {
	case o.Inconclusive != nil:
		return *o.Inconclusive
	case len(o.Failures) > 0:
		return verdictOn(o.Failures)
	case o.stoppedShort() != "":
		return trial.Untestable(trial.AtFence, o.stoppedShort())
	case missed:
		return onMisses
	case o.Phase == trial.Scripting:
		return trial.Good(trial.Ended, "the script exited with 0")
	case o.Ended:
		return ended(o.Phase)
	case o.Fence != nil && o.Phase != trial.Applying:
		return o.stoppedEarly()
	case o.Fence != nil && len(o.Fence.Started) > 0:
		return trial.Good(trial.AtFence,
			"the plan ran to its end, and the apply got as far as "+o.Fence.refusedCall(nil))
	case o.Fence != nil:
		return trial.Untestable(trial.AtFence, "stopped behind the fence before any change began"+o.Fence.whyNotBegun())
	}
	return trial.Untestable(trial.AtFence, "stopped behind the fence before any change began")
}

// verdictOn judges a run by failures that are not the one sought.
func verdictOn(failures []Symptom) trial.Verdict {
	first := failures[0]
	if first.Kind == failure.Crash {
		reason := first.Message
		if len(first.Frames) > 0 {
			reason += " (in " + failure.FunctionName(first.Frames[0]) + ")"
		}
		return trial.Verdict{Is: bisect.Different, Cause: trial.Crashed, Reason: reason}
	}
	for _, s := range failures {
		if s.Obstacle != "" {
			return trial.Untestable(s.Obstacle, s.Message)
		}
	}
	return trial.Verdict{Is: bisect.Different, Cause: trial.Failed, Reason: first.Message}
}
