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

// ConfirmAlone runs one of OuterBad alone, or the good release at one end, if its verdict rests
// on runs that another may have got in the way of. If that adds to the ledger, the search must be run again.
func (s Search[O]) ConfirmAlone(ctx context.Context) error {
	for _, i := range s.OuterBad() {
		if s.Policy.MayCollide && len(s.runsAlone(i, bisect.Bad)) == 0 {
			return s.rerunAlone(ctx, i)
		}
	}
	older, newer := s.Walk.Edges(s.Known())
	for _, i := range []int{older.Good, newer.Good} {
		if s.passIsInDoubt(i) {
			e := s.Evidence()
			_, err := s.record(ctx, i, Conditions{Alone: true, Tuned: e.Tuned, Narrow: e.Narrow})
			return err
		}
	}
	return nil
}

// passIsInDoubt reports whether a good candidate has passed only beside runs that may have hidden the symptom.
// i may be -1.
func (s Search[O]) passIsInDoubt(i int) bool {
	if i < 0 || !s.Policy.MayBeHidden {
		return false
	}
	narrowCounts := s.Evidence().Narrow
	return !slices.ContainsFunc(s.runsAlone(i, bisect.Good), func(run Run[O]) bool { return narrowCounts || !run.Narrow })
}

// runsAlone returns the runs of a candidate that gave a verdict while no other ran.
func (s Search[O]) runsAlone(i int, verdict bisect.Verdict) (runs []Run[O]) {
	for _, run := range s.Runs() {
		if run.Key == s.Keys[i] && !run.Crowded && s.Verdict(run).Is == verdict {
			runs = append(runs, run)
		}
	}
	return runs
}

// rerunAlone tries as often as it takes to tell a collision from a symptom that is intermittent.
func (s Search[O]) rerunAlone(ctx context.Context, i int) error {
	e := s.Evidence()
	runs, err := Repeat(max(e.Repeats, repeatsFor(e.Hits, e.Misses+1)), func(made []Run[O]) (Run[O], error) {
		first := len(made) == 0
		return s.TryUnder(ctx, i, Conditions{Alone: true, Tuned: e.Tuned && first, Narrow: e.Narrow && first})
	}, func(run Run[O]) bool {
		verdict := s.Verdict(run).Is
		return verdict == bisect.Bad || verdict == bisect.Untestable
	})
	if err != nil {
		return err
	}
	now := s.Verdict(runs[len(runs)-1])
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

// comesAndGoes reports whether some builds showed the symptom in one run and missed it in another.
func comesAndGoes(runs []Run[trial.Verdict]) bool {
	shown := map[string]bool{}
	for _, run := range runs {
		shown[run.Key] = shown[run.Key] || run.Seen.Is == bisect.Bad
	}
	return slices.ContainsFunc(runs, func(run Run[trial.Verdict]) bool { return shown[run.Key] && isMiss(run.Seen) })
}
