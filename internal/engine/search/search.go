package search

import (
	"context"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// A Search looks for one symptom in one history. It keeps no state but the ledger's.
type Search[O any] struct {
	Ledger *Ledger[O]
	// Keys names the builds of each candidate, oldest first, and Walk says how to go through them.
	Keys   []string
	Walk   bisect.Search
	Policy Policy

	// Try runs a candidate once, and Judge says whether a run shows the symptom.
	Try   func(ctx context.Context, i int, c Conditions) (Run[O], error)
	Judge func(O) trial.Verdict
	// OnVerdict, if set, hears of each candidate that new runs have settled.
	OnVerdict func(i int, e Evidence)
}

// Evidence weighs the runs of this history.
func (s Search[O]) Evidence() Evidence {
	var judged []Run[trial.Verdict]
	for _, run := range s.Ledger.Runs() {
		if slices.Contains(s.Keys, run.Key) {
			judged = append(judged, Run[trial.Verdict]{run.Key, run.Conditions, s.Judge(run.Seen), run.Took})
		}
	}
	return Weigh(judged, s.startKey(), s.Policy)
}

func (s Search[O]) startKey() string { return s.Keys[s.Walk.Start] }

// Known returns the settled verdicts, by candidate.
func (s Search[O]) Known() map[int]bisect.Verdict {
	e := s.Evidence()
	known := map[int]bisect.Verdict{}
	for i, key := range s.Keys {
		if verdict := e.Settled(key); verdict != "" {
			known[i] = verdict
		}
	}
	return known
}

// Run probes until both ends of the range are settled. A step may undo what another has
// settled, by showing the symptom to be intermittent or a speed-up to mislead, so the
// steps are taken until none has anything left to run. The error may be a *EnvironmentChanged.
func (s Search[O]) Run(ctx context.Context) error {
	steps := []func(context.Context) error{s.tryNarrow, s.findEdges, s.confirmSteady, s.confirmOnWhole}
	for {
		before := s.Ledger.Len()
		for _, step := range steps {
			if err := step(ctx); err != nil {
				return err
			}
		}
		if s.Ledger.Len() == before {
			return nil
		}
	}
}

// tryNarrow finds out, once, whether the failing resources fail alike alone.
func (s Search[O]) tryNarrow(ctx context.Context) error {
	tried := slices.ContainsFunc(s.Ledger.Runs(), func(r Run[O]) bool { return r.Narrow && r.Key == s.startKey() })
	if tried || !s.Policy.MayNarrow {
		return nil
	}
	e := s.Evidence()
	if e.Intermittent {
		return nil
	}
	_, err := s.record(ctx, s.Walk.Start, Conditions{Tuned: e.Tuned, Narrow: true})
	return err
}

func (s Search[O]) findEdges(ctx context.Context) error {
	return s.Walk.Run(ctx, s.Known(), s.Settle)
}

// record runs a candidate once, for the ledger.
func (s Search[O]) record(ctx context.Context, i int, c Conditions) (trial.Verdict, error) {
	run, err := s.Try(ctx, i, c)
	if err != nil {
		return trial.Verdict{}, err
	}
	return s.Judge(run.Seen), s.Ledger.Add(run)
}

// Settle runs a candidate until it has a verdict: at the first failure, or after enough passes.
func (s Search[O]) Settle(ctx context.Context, i int) (bisect.Verdict, error) {
	key := s.Keys[i]
	e := s.Evidence()
	if verdict := e.Settled(key); verdict != "" {
		return verdict, nil
	}
	_, err := Repeat(math.MaxInt, func([]bisect.Verdict) (bisect.Verdict, error) {
		_, err := s.record(ctx, i, e.conditionsFor(key))
		e = s.Evidence()
		return e.Settled(key), err
	}, func(verdict bisect.Verdict) bool { return verdict != "" })
	if err == nil && s.OnVerdict != nil {
		s.OnVerdict(i, e)
	}
	return e.Settled(key), err
}

// SettleOnWhole is Settle for a verdict that the answer will name, which a narrow run cannot give.
func (s Search[O]) SettleOnWhole(ctx context.Context, i int) (bisect.Verdict, error) {
	if e := s.Evidence(); e.conditionsFor(s.Keys[i]).Narrow {
		alone := s.Policy.MayBeHidden && e.Tallies[s.Keys[i]].Is == bisect.Good
		if _, err := s.record(ctx, i, Conditions{Tuned: e.Tuned, Alone: alone}); err != nil {
			return "", err
		}
	}
	return s.Settle(ctx, i)
}

// confirmOnWhole reruns each release that the answer names, if only its failing resources have run.
func (s Search[O]) confirmOnWhole(ctx context.Context) error {
	if !s.Evidence().Narrow {
		return nil
	}
	known := s.Known()
	older, newer := s.Walk.Edges(known)
	named := slices.Concat(s.Walk.Also,
		[]int{older.Good, older.Bad - 1, older.Bad, newer.Bad, newer.Bad + 1, newer.Good})
	slices.Sort(named)
	group, ctx := s.group(ctx)
	for _, i := range slices.Compact(named) {
		if known[i] != "" {
			group.Go(func() error {
				_, err := s.SettleOnWhole(ctx, i)
				return err
			})
		}
	}
	return group.Wait()
}

// group runs as many functions at once as the search may run probes.
func (s Search[O]) group(ctx context.Context) (*errgroup.Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, s.Walk.Jobs))
	return group, ctx
}
