package symptom

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/replay"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// An OtherWrite is a write that a run sent in another form than the recorded one.
type OtherWrite struct {
	Request string
	Fields  []string // those that differ, if the body has fields
	// Accepted is set if the API took the recorded one, whose replies the run was then given.
	Accepted bool
}

func (w OtherWrite) fields() string {
	if len(w.Fields) == 0 {
		return "its body"
	}
	return words.List(w.Fields)
}

func (w OtherWrite) verdict() trial.Verdict {
	which := "that the API rejected"
	if w.Accepted {
		which = "that the recorded replies answer"
	}
	return trial.Untestable(trial.OtherRequest, "differs in "+w.fields()+" from the "+w.Request+" "+which)
}

// OtherRequest returns the write for which a run has the cause trial.OtherRequest.
func (s Matcher) OtherRequest(seen Observation) (_ OtherWrite, found bool) {
	if write, found := s.inPlaceOfRejected(seen); found {
		return write, true
	}
	return s.alteredWrite(seen, s.mayDependOn)
}

// weighAlterations withdraws a verdict that the API's own replies might have changed.
// It marks one that rests on the replies to a write which differs only in empty fields.
func (s Matcher) weighAlterations(seen Observation, verdict trial.Verdict) trial.Verdict {
	if verdict.Is == bisect.Untestable {
		return verdict
	}
	if write, found := s.alteredWrite(seen, s.mayDependOn); found {
		return write.verdict()
	}
	if write, found := s.alteredWrite(seen, func(replay.Difference) bool { return true }); found {
		verdict.DiffersIn = write.fields()
	}
	return verdict
}

// mayDependOn reports whether the symptom may come and go with a field: it has a value, or the symptom names it.
func (s Matcher) mayDependOn(d replay.Difference) bool {
	const innermost = 2
	text := []string{s.Message}
	for _, frame := range s.Frames[:min(len(s.Frames), innermost)] {
		text = append(text, failure.FunctionName(frame))
	}
	return !d.Empty || d.IsNamedIn(strings.Join(text, " "))
}

// alteredWrite returns the last write that led up to the symptom in the start, and that a run sent
// with a difference that counts. It passes over those that are known to be another resource's.
func (s Matcher) alteredWrite(seen Observation, counts func(replay.Difference) bool) (_ OtherWrite, found bool) {
	if seen.Replay == nil || s.start.Replay == nil {
		return OtherWrite{}, false
	}
	failing := *s.start.Replay
	for _, a := range slices.Backward(seen.Replay.NewAlterations(failing)) {
		if !slices.Contains(failing.Replies, a.Reply) || s.hasSuspects() && a.IsBeside(failing) {
			continue
		}
		if write, found := otherWriteOf(a, counts); found {
			return write, true
		}
	}
	return OtherWrite{}, false
}

func otherWriteOf(a replay.Alteration, counts func(replay.Difference) bool) (_ OtherWrite, found bool) {
	write := OtherWrite{Request: a.Request, Accepted: true}
	for _, d := range a.Differences {
		if counts(d) && d.Field != "" {
			write.Fields = append(write.Fields, d.Field)
		}
	}
	return write, slices.ContainsFunc(a.Differences, counts)
}

// UnlikeIn returns the verdict on a replay that got replies which do not fit one of its writes, unless another
// run sent that write alike. With no symptom in mind, any resource's write counts.
func (o Observation) UnlikeIn(other Observation) (_ trial.Verdict, found bool) {
	if o.Replay == nil || other.Replay == nil {
		return trial.Verdict{}, false
	}
	for _, a := range o.Replay.NewAlterations(*other.Replay) {
		if write, found := otherWriteOf(a, func(d replay.Difference) bool { return !d.Empty }); found {
			return write.verdict(), true
		}
	}
	return trial.Verdict{}, false
}
