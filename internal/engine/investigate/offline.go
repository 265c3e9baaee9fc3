package investigate

import (
	"context"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// tryCached runs a cached release that could move an end. With the source out of reach, the search's
// steps may land only on releases that cannot be fetched, and pass over those in the cache.
func (q *symptomSearch) tryCached(ctx context.Context) error {
	if !q.missedABuild() {
		return nil
	}
	passed := passedOver(q.search.Walk, q.search.Known(), q.history.Cached)
	if len(passed) == 0 {
		return nil
	}
	_, err := q.search.Settle(ctx, passed[len(passed)/2])
	return err
}

// missedABuild reports whether any release went untested because it could not be fetched.
func (q *symptomSearch) missedABuild() bool {
	for _, tally := range q.search.Evidence().Tallies {
		if tally.Cause == trial.NotFetched {
			return true
		}
	}
	return false
}

// passedOver lists the cached candidates that have not run, from each end of the bad run to the next good one.
func passedOver(walk bisect.Search, known map[int]bisect.Verdict, cached func(int) bool) (passed []int) {
	older, newer := walk.Edges(known)
	for i := older.Good + 1; i < walk.Len && i != newer.Good; i++ {
		if (i < older.Bad || i > newer.Bad) && known[i] == "" && cached(i) {
			passed = append(passed, i)
		}
	}
	return passed
}
