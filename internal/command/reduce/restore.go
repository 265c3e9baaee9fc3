package reduce

import (
	"cmp"
	"slices"

	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A restorer puts the real values back into a text.
type restorer func(string) string

// restored returns what a run on made-up values would have shown on the real ones. Without
// it, a name would count as needed only because an error quotes it, or a resource has it.
func restored(seen symptom.Observation, restore restorer) symptom.Observation {
	seen.Failures = restore.symptoms(seen.Failures)
	seen.Plan = restore.plan(seen.Plan)
	seen.Applied = restore.plan(seen.Applied)
	if seen.Fence != nil {
		fence := *seen.Fence
		fence.Errors = restore.symptoms(fence.Errors)
		fence.Started = restoredKeys(fence.Started, restore)
		fence.Finished = restoredKeys(fence.Finished, restore)
		fence.Stops = restoredKeys(fence.Stops, restore)
		seen.Fence = &fence
	}
	return seen
}

func (restore restorer) all(texts []string) []string {
	var all []string
	for _, text := range texts {
		all = append(all, restore(text))
	}
	slices.Sort(all)
	return all
}

func (restore restorer) symptoms(symptoms []symptom.Symptom) []symptom.Symptom {
	symptoms = slices.Clone(symptoms)
	for i := range symptoms {
		s := &symptoms[i]
		s.Addresses = restore.all(s.Addresses)
		if s.Kind != failure.Error {
			continue
		}
		s.Message = restore(s.Message)
		s.Errors = slices.Clone(s.Errors)
		for j := range s.Errors {
			d := &s.Errors[j]
			for _, text := range []*string{&d.Summary, &d.Detail, &d.Address, &d.Condition} {
				*text = restore(*text)
			}
		}
		keyed := symptom.Of(s.Failure)
		s.Key = keyed.Key
		s.WordsKey = keyed.WordsKey
	}
	return symptoms
}

func (restore restorer) plan(plan *symptom.Plan) *symptom.Plan {
	if plan == nil {
		return nil
	}
	changes := slices.Clone(plan.Changes)
	for i, c := range changes {
		changes[i].Address = restore(c.Address)
		changes[i].Attributes = restore.all(c.Attributes)
	}
	slices.SortStableFunc(changes, func(a, b symptom.Change) int { return cmp.Compare(a.Address, b.Address) })
	return &symptom.Plan{Changes: changes, Unreadable: plan.Unreadable}
}

func restoredKeys[V bool | string](byAddress map[string]V, restore restorer) map[string]V {
	all := map[string]V{}
	for address, value := range byAddress {
		all[restore(address)] = value
	}
	return all
}
