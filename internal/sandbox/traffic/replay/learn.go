package replay

import (
	"cmp"
	"slices"
)

// A learner finds a run's generated values, each from the first request that is otherwise a recorded one.
type learner struct {
	tape  *Tape
	known translation
	// twins gives one name to recorded values that came in equal requests, as those of two resources with
	// one prefix do. Only a later request can tell which is which.
	twins map[string]string
}

func newLearner(t *Tape) *learner {
	return &learner{tape: t, twins: map[string]string{}}
}

func (l *learner) areTwins(p pair) bool {
	return l.twins[p.live] != "" && l.twins[p.live] == l.twins[p.recorded]
}

func (l *learner) accepts(p pair, same string) bool {
	if l.known.index(p.live) != none {
		return l.areTwins(p)
	}
	return l.known.index(p.recorded) == none && l.tape.words.isGenerated(p, same)
}

// nearest returns the ways in which a request, with its known values translated, is most like a recorded one.
// The first is the earliest call's. Only a write may differ in other ways too.
func (l *learner) nearest(live outline, isWrite bool) (best []likeness) {
	for _, recorded := range l.tape.outlines[live.family] {
		address := compare(recorded.address, live.address, l.accepts)
		if len(address.others) > 0 {
			continue
		}
		like := compare(recorded.fields, live.fields, l.accepts)
		like.pairs = append(like.pairs, address.pairs...)
		if len(like.others) > 0 && !isWrite {
			continue
		}
		order := -1
		if len(best) > 0 {
			order = cmp.Or(cmp.Compare(len(like.others), len(best[0].others)),
				cmp.Compare(sizeOf(like.pairs), sizeOf(best[0].pairs)))
		}
		if order < 0 {
			best = nil
		}
		if order <= 0 {
			best = append(best, like)
		}
	}
	return best
}

// twinsIn returns each pair of twins in a likeness once.
func (l *learner) twinsIn(like likeness) (twins []pair) {
	for _, p := range like.pairs {
		if l.areTwins(p) && !slices.Contains(twins, p) && !slices.Contains(twins, pair{p.live, p.recorded}) {
			twins = append(twins, p)
		}
	}
	return twins
}

// learn keeps the new pairs of the first likeness.
func (l *learner) learn(alike []likeness) {
	pairs := slices.DeleteFunc(slices.Clone(alike[0].pairs), l.areTwins)
	for _, p := range pairs {
		for _, other := range alike[1:] {
			for _, twin := range other.pairs {
				if twin.live == p.live && twin.recorded != p.recorded {
					l.twins[p.recorded] = cmp.Or(l.twins[p.recorded], p.recorded)
					l.twins[twin.recorded] = l.twins[p.recorded]
				}
			}
		}
	}
	l.known = l.known.with(pairs)
}

// show returns text with the recorded values in place of the run's own. The tape may have them hidden.
func (l *learner) show(text string) string {
	shown := slices.Clone(l.known)
	if l.tape.HidesGenerated {
		for i := range shown {
			shown[i].recorded = "[generated]"
		}
	}
	return shown.toRecorded(text)
}
