package investigate

import (
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A planned change may only follow from what another provider did to a resource or a data source that it depends on.
// So it is asked of each such provider in turn, and belongs to the one that has a release without it.

// An upstream knows the resources that the changes of one plan depend on.
type upstream struct {
	set subject.Set
	// changed holds the resources that the plan changes, and picked those that the user asks about.
	changed, picked map[string]bool
	owners          map[string][]subject.Subject
}

func upstreamOf(set subject.Set, plan *symptom.Plan, picked []symptom.Symptom) upstream {
	u := upstream{
		set: set, changed: map[string]bool{}, picked: map[string]bool{}, owners: map[string][]subject.Subject{},
	}
	if plan != nil {
		for _, c := range plan.Changes {
			u.changed[failure.WithoutKeys(c.Address)] = true
		}
	}
	for _, c := range symptom.ChangesOf(picked) {
		u.picked[failure.WithoutKeys(c.Address)] = true
	}
	return u
}

func (u upstream) ownersOf(address string) []subject.Subject {
	owners, known := u.owners[address]
	if !known {
		change := failure.Failure{Kind: failure.Diff, Addresses: []string{address}}
		owners = pointedAt(u.set, symptom.Symptom{Failure: change})
		u.owners[address] = owners
	}
	return owners
}

// A suspect is a subject that a symptom is asked of.
type suspect struct {
	subject subject.Subject
	// accused is set if the symptom is the subject's doing even if every release has it.
	accused bool
	// indirect is set if the symptom does not point at the subject, but depends on something that does.
	indirect bool
	// follows names the changed resources of other subjects that the symptom is likely to follow from.
	follows []string
}

// suspectsOf adds to a symptom's direct suspects the subjects that it may follow from, the likeliest first.
// accused says whether the direct ones answer for it, if it follows from no other subject's change.
func (u upstream) suspectsOf(s symptom.Symptom, direct []subject.Subject, accused bool) (distinct []suspect) {
	own := pointedAt(u.set, s)
	var follows []string
	var searchedAnyway, likely, directly, unlikely []suspect
	for _, address := range s.DependsOn() {
		for _, owner := range u.ownersOf(address) {
			switch {
			case slices.ContainsFunc(own, func(o subject.Subject) bool { return o.Product == owner.Product }):
			case u.picked[address]:
				searchedAnyway = append(searchedAnyway, suspect{subject: owner, indirect: true, accused: true})
				follows = append(follows, address)
			case u.changed[address] && s.TakesUnknownValue():
				likely = append(likely, suspect{subject: owner, indirect: true})
				follows = append(follows, address)
			default:
				unlikely = append(unlikely, suspect{subject: owner, indirect: true})
			}
		}
	}
	for _, d := range direct {
		directly = append(directly, suspect{subject: d, accused: accused && len(follows) == 0})
	}
	for _, next := range slices.Concat(searchedAnyway, likely, directly, unlikely) {
		if !slices.ContainsFunc(distinct, func(d suspect) bool { return d.subject.Product == next.subject.Product }) {
			next.follows = follows
			distinct = append(distinct, next)
		}
	}
	return distinct
}

// linkRivals brings together the searches that ask several subjects about one change.
func linkRivals(searches []*symptomSearch) {
	bySymptom := map[int][]*symptomSearch{}
	for _, q := range searches {
		if q.Kind == failure.Diff {
			bySymptom[q.number] = append(bySymptom[q.number], q)
		}
	}
	for _, q := range searches {
		q.rivals = bySymptom[q.number]
	}
}

// superseded reports whether a rival answers for the change, so that this search is neither searched nor reported.
func (q *symptomSearch) superseded() bool {
	switch {
	case len(q.rivals) < 2 || q.named || q.begun && q.stopped != nil || q.hasGoodRelease():
		return false
	case slices.ContainsFunc(q.rivals, (*symptomSearch).hasGoodRelease):
		return true
	case !q.begun:
		return false
	}
	// No release is without it. It then goes with the change that it follows, or else with its own provider.
	if leader := slices.IndexFunc(q.rivals, (*symptomSearch).isIndirect); leader >= 0 && q.onlySeenFollowing() {
		return q != q.rivals[leader]
	}
	return q.indirect && slices.ContainsFunc(q.rivals, func(rival *symptomSearch) bool { return !rival.indirect })
}

func (q *symptomSearch) isIndirect() bool { return q.indirect }

// hasGoodRelease reports whether the ledger has a release without the symptom, whichever search ran it.
func (q *symptomSearch) hasGoodRelease() bool {
	return slices.Contains(slices.Collect(maps.Values(q.search.Known())), bisect.Good)
}

// onlySeenFollowing reports whether every plan that has the change also has one that it is likely to follow from.
func (q *symptomSearch) onlySeenFollowing() bool {
	leads := func(c symptom.Change) bool { return slices.Contains(q.follows, failure.WithoutKeys(c.Address)) }
	return len(q.follows) > 0 && !slices.ContainsFunc(q.search.Ledger.Runs(), func(run probe.Entry) bool {
		return q.Judge(run.Seen).Is == bisect.Bad && !slices.ContainsFunc(run.Seen.Plan.Changes, leads)
	})
}

// standsAlone reports whether a change that seemed to follow from another was seen without
// that. Its own provider is then accused of it after all.
func (q *symptomSearch) standsAlone() bool {
	return len(q.follows) > 0 && !q.indirect && !q.forced && len(pointedAt(q.history.setting.Subjects, q.Symptom)) > 0 &&
		!q.onlySeenFollowing()
}
