// Package symptom says what a run shows, and whether a symptom is present in it. It does no I/O.
//
// A Rule reads a trial's result into an Observation, and picks the symptoms that the user
// asks about. A Matcher judges every other run by one of them.
package symptom

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A Symptom is one thing that is wrong with a run: a crash, an error, an unwanted change,
// a timeout or a script's exit code.
type Symptom struct {
	failure.Failure
	// Key is equal for symptoms with one cause. It is made before any text is
	// masked, so that masking never changes a comparison.
	Key string `json:"key"`
	// WordsKey is set for a failed condition. Older saved runs hold it in the place of Key.
	WordsKey string `json:"words_key,omitempty"`
	// MatchesRule is set if --match or --like asks for it.
	MatchesRule bool `json:"asked,omitempty"`

	// Obstacle is set for an error that keeps a run from the code under test.
	Obstacle trial.Cause `json:"obstacle,omitempty"`
	// Blames is set for an error whose text calls it a provider's doing.
	Blames bool `json:"blames,omitempty"`
	// Early is set for an error that comes before a provider has worked on any resource.
	Early bool `json:"early,omitempty"`

	// change is set for an unwanted change, and anyMatch for whatever fits --match.
	change   *unwanted
	anyMatch bool
}

// Of makes a symptom of a crash, of one error, of a timeout or of a script's exit code.
func Of(f failure.Failure) Symptom {
	s := Symptom{Failure: f, Key: string(f.Kind)}
	if f.Kind != failure.Script && f.Kind != failure.Timeout {
		s.Key = keyOf(f)
	}
	if f.Kind == failure.Error {
		d := failure.Diagnostic{Summary: f.Message}
		if len(f.Errors) > 0 {
			d = f.Errors[0]
		}
		if d.Condition != "" {
			s.WordsKey = keyOf(failure.Failure{Kind: f.Kind, Message: f.Message})
		}
		s.Obstacle = obstacleOf(d)
		s.Blames = d.BlamesProvider() || s.Obstacle == trial.CannotLoad
		s.Early = !d.BlamesProvider() && comesEarly(d)
	}
	return s
}

// keyOf goes by the very words of a failure that has no signature.
func keyOf(f failure.Failure) string {
	sum := sha256.Sum256([]byte(cmp.Or(f.Signature(), f.Message)))
	return hex.EncodeToString(sum[:12])
}

// ofErrors makes one symptom of the errors that say the same, with all their addresses and locations.
// Those that blame a provider come first, and the rest by address.
func ofErrors(diagnostics []failure.Diagnostic) []Symptom {
	if len(diagnostics) == 0 {
		return nil
	}
	var symptoms []Symptom
	index := map[string]int{}
	for _, d := range failure.FromErrors(diagnostics).Errors {
		s := Of(*failure.FromErrors([]failure.Diagnostic{d}))
		i, known := index[s.Key]
		if !known {
			index[s.Key] = len(symptoms)
			symptoms = append(symptoms, s)
			continue
		}
		symptoms[i].Errors = append(symptoms[i].Errors, d)
		symptoms[i].Addresses = slices.Compact(append(symptoms[i].Addresses, s.Addresses...))
	}
	for i, s := range symptoms {
		symptoms[i].Locations = failure.LocationsOf(s.Errors)
	}
	return symptoms
}

// Accuses reports whether the symptom is some release's doing even if every release has it.
func (s Symptom) Accuses() bool { return s.Kind == failure.Crash || s.Kind == failure.Diff || s.Blames }

// Searchable reports whether releases can be searched for the symptom. They cannot be for
// one that only says that this release does not go with this CLI or this state.
func (s Symptom) Searchable() bool {
	return s.Obstacle != trial.NoBuild && s.Obstacle != trial.NewerState
}

// Is reports whether two symptoms, of any two runs, are one.
func (s Symptom) Is(other Symptom) bool {
	if s.change == nil || other.change == nil {
		return s.change == other.change && s.same(other)
	}
	a := s.change
	b := other.change
	return a.Address == b.Address && a.Action == b.Action && a.attribute == b.attribute
}

// same reports whether two crashes, errors or exit codes have one cause. An error must also concern the same resource.
func (s Symptom) same(other Symptom) bool {
	if s.Key != other.Key && (other.WordsKey == "" || s.Key != other.WordsKey) {
		return false
	}
	return s.Kind != failure.Error || len(s.Addresses) == 0 || len(other.Addresses) == 0 ||
		slices.ContainsFunc(other.Addresses, s.concerns)
}

// concerns reports whether the symptom names a resource.
func (s Symptom) concerns(address string) bool {
	_, exactly := slices.BinarySearch(s.Addresses, address) // quick, where there are thousands
	return exactly || slices.ContainsFunc(s.Addresses, func(own string) bool { return failure.SameResource(own, address) })
}

// Masked returns a copy whose text has been through mask.
func (s Symptom) Masked(mask func(string) string) Symptom {
	s.Message = mask(s.Message)
	s.Trace = mask(s.Trace)
	s.Locations = slices.Clone(s.Locations)
	for i, at := range s.Locations {
		s.Locations[i].File = mask(at.File)
		s.Locations[i].Code = mask(at.Code)
	}
	s.Errors = nil
	return s
}
