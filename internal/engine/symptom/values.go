package symptom

import (
	"maps"
	"slices"
)

// A Planned is one attribute of one resource or output.
type Planned struct{ Address, Attribute string }

// OtherValues returns a symptom for each attribute to which two plans give different values.
// It finds none unless both were read with their values.
func OtherValues(before, now Observation) (symptoms []Symptom) {
	earlier := map[string]Change{}
	for _, c := range before.Plan.where(everyChange) {
		earlier[c.Address] = c
	}
	for _, c := range now.Plan.where(everyChange) {
		for _, name := range slices.Sorted(maps.Keys(c.Digests)) {
			if other, planned := earlier[c.Address].Digests[name]; planned && other != c.Digests[name] {
				u := unwanted{Change: c.only([]string{name}), attribute: name, evenAsked: true}
				u.otherValue = true
				symptoms = append(symptoms, u.symptom())
			}
		}
	}
	return byHarm(symptoms)
}

func everyChange(Change) bool { return true }

// OtherValue returns the attribute of a symptom that OtherValues has made.
func (s Symptom) OtherValue() (_ Planned, is bool) {
	if s.change == nil || !s.change.otherValue {
		return Planned{}, false
	}
	return Planned{s.change.Address, s.change.attribute}, true
}

// Change returns the planned change behind a symptom, if there is one.
func (s Symptom) Change() (_ Change, is bool) {
	if s.change == nil {
		return Change{}, false
	}
	return s.change.Change, true
}
