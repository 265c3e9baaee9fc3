package symptom

import (
	"slices"

	"github.com/tfbisect/tfbisect/runner/failure"
)

// InItsPlace returns an error that a run has in the place of the one sought: on its resource or
// its line, in other words. An error that says nothing of the configuration does not count.
func (s Matcher) InItsPlace(seen Observation) (other Symptom, found bool) {
	if _, present := s.findIn(seen); present || s.Kind != failure.Error {
		return Symptom{}, false
	}
	for _, got := range s.unfamiliar(seen) {
		if got.Kind == failure.Error && got.Searchable() && !got.transient() && s.sharesPlace(got) {
			return got, true
		}
	}
	return Symptom{}, false
}

// sharesPlace goes by the resource where both errors name one. A line may serve several calls of
// a module, and one plugin SDK blames an argument where the other blames its block.
func (s Symptom) sharesPlace(other Symptom) bool {
	if len(s.Addresses) > 0 && len(other.Addresses) > 0 {
		return slices.ContainsFunc(other.Addresses, s.concerns)
	}
	return slices.ContainsFunc(s.Locations, func(a failure.Location) bool {
		return slices.ContainsFunc(other.Locations, func(b failure.Location) bool { return a.File == b.File && a.Line == b.Line })
	})
}
