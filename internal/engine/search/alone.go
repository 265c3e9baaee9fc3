package search

import (
	"context"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// OuterBad returns the bad candidates that the answer rests on: the ends of the range, and any beyond them.
func (s Search[O]) OuterBad() (outer []int) {
	known := s.Known()
	older, newer := s.Walk.Edges(known)
	for i := range s.Keys {
		if known[i] == bisect.Bad && (i <= older.Bad || i >= newer.Bad) {
			outer = append(outer, i)
		}
	}
	return outer
}

// ConfirmAlone runs one of OuterBad alone, if it has shown the symptom only
// beside other runs. If that adds to the ledger, the search must be run again.
func (s Search[O]) ConfirmAlone(ctx context.Context) error {
	for _, i := range s.OuterBad() {
		if s.Policy.MayCollide && !s.shownAlone(i) {
			return s.rerunAlone(ctx, i)
		}
	}
	return nil
}

func (s Search[O]) shownAlone(i int) bool {
	return slices.ContainsFunc(s.Ledger.Runs(), func(run Run[O]) bool {
		return run.Key == s.Keys[i] && !run.Crowded && s.Judge(run.Seen).Is == bisect.Bad
	})
}

// rerunAlone tries as often as it takes to tell a collision from a symptom that is intermittent.
func (s Search[O]) rerunAlone(ctx context.Context, i int) error {
	e := s.Evidence()
	runs, err := Repeat(max(e.Repeats, repeatsFor(e.Hits, e.Misses+1)), func(made []Run[O]) (Run[O], error) {
		first := len(made) == 0
		return s.Try(ctx, i, Conditions{Alone: true, Tuned: e.Tuned && first, Narrow: e.Narrow && first})
	}, func(run Run[O]) bool {
		verdict := s.Judge(run.Seen).Is
		return verdict == bisect.Bad || verdict == bisect.Untestable
	})
	if err != nil {
		return err
	}
	now := s.Judge(runs[len(runs)-1].Seen)
	if now.Is == bisect.Untestable || now.Is != bisect.Bad && i == s.Walk.Start {
		return &EnvironmentChanged{Candidate: i, Was: bisect.Bad, Now: now, Runs: len(runs)}
	}
	return s.Ledger.Add(runs...)
}

// collides reports whether some builds showed the symptom beside other runs, and never in many runs alone.
func collides(runs []Run[trial.Verdict]) bool {
	type counts struct{ crowdedHits, otherHits, missesAlone int }
	byKey := map[string]counts{}
	for _, run := range runs {
		c := byKey[run.Key]
		switch hit := run.Seen.Is == bisect.Bad; {
		case hit && run.Crowded:
			c.crowdedHits++
		case hit:
			c.otherHits++
		case run.Alone:
			c.missesAlone++
		}
		byKey[run.Key] = c
	}
	for _, c := range byKey {
		if c.crowdedHits > 0 && c.otherHits == 0 && c.missesAlone >= minRepeats {
			return true
		}
	}
	return false
}
