package symptom

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// This file says which failures may come from outside a release: from an outage, or from another run.

func (s Symptom) transient() bool { return s.Obstacle == trial.Transient }

// TransientErrors returns the errors that read like an outage, unless the run crashed or proves nothing anyway.
func (o Observation) TransientErrors() []Symptom {
	if _, crashed := o.Crash(); crashed || o.Inconclusive != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(o.Failures), func(s Symptom) bool { return !s.transient() })
}

// Owning returns a copy in which a transient error counts as the release's own, like any other error.
func (o Observation) Owning(own Symptom) Observation {
	o.Failures = slices.Clone(o.Failures)
	for i, s := range o.Failures {
		if s.transient() && s.same(own) {
			o.Failures[i].Obstacle = ""
		}
	}
	return o
}

// Unreached reports whether a run met an outage, of a source or an API, so that a later one may show more.
func (o Observation) Unreached() bool {
	if o.Inconclusive == nil {
		return len(o.TransientErrors()) > 0
	}
	// Older saved runs hold a module that was not fetched as one without a build.
	return o.Inconclusive.Cause == trial.NotFetched || o.Inconclusive.Cause == trial.NoBuild && trial.FetchFailed(o.Inconclusive.Reason)
}

// MayBeCollision reports whether another run could have brought the symptom about. A crash is told by its trace.
func (s Symptom) MayBeCollision() bool {
	if s.Kind != failure.Error {
		return s.Kind == failure.Script
	}
	switch s.Obstacle {
	case trial.Rejected, trial.NoBuild, trial.NewerState:
		return false
	}
	return !s.Blames || s.Obstacle == trial.CannotLoad
}

// MayHaveCollided reports whether a run fails in a way that another run could have brought about. expected are
// the failures that are being searched for, if there is a search: they do not count, and any other crash does.
func (o Observation) MayHaveCollided(expected []Symptom) bool {
	if o.Replay != nil { // sealed off from the machine
		return false
	}
	rejected := slices.ContainsFunc(o.Failures, func(s Symptom) bool { return s.Obstacle == trial.Rejected })
	if rejected && o.Phase != trial.Scripting {
		return false
	}
	return o.Outlasted || slices.ContainsFunc(o.Failures, func(s Symptom) bool {
		doubtful := s.MayBeCollision() || s.Kind == failure.Crash && len(expected) > 0
		return doubtful && !slices.ContainsFunc(expected, s.same)
	})
}
