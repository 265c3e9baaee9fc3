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
	// Narrowing says which narrow runs bear on the symptom, if the policy allows any.
	Narrowing Narrowing[O]

	// Try runs a candidate once, and Judge says whether a run shows the symptom.
	Try   func(ctx context.Context, i int, c Conditions) (Run[O], error)
	Judge func(O) trial.Verdict
	// OnVerdict, if set, hears of each candidate that new runs have settled.
	OnVerdict func(i int, e Evidence)
}

// Runs returns the runs of this history, bar those that targeted other resources.
func (s Search[O]) Runs() (runs []Run[O]) {
	for _, run := range s.Ledger.Runs() {
		if (!run.Narrow || run.Scope == s.Narrowing.Scope) && slices.Contains(s.Keys, run.Key) {
			runs = append(runs, run)
		}
	}
	return runs
}

// Verdict judges one of Runs.
func (s Search[O]) Verdict(run Run[O]) trial.Verdict {
	if run.Narrow && s.Narrowing.StandIn != nil {
		return s.Narrowing.StandIn(run.Seen)
	}
	return s.Judge(run.Seen)
}

// Evidence weighs the runs of this history.
func (s Search[O]) Evidence() Evidence {
	var judged []Run[trial.Verdict]
	for _, run := range s.Runs() {
		judged = append(judged, Run[trial.Verdict]{run.Key, run.Conditions, s.Verdict(run), run.Took})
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
	steps := []func(context.Context) error{s.tryNarrow, s.findEdges, s.confirmSteady, s.confirmEnds}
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

func (s Search[O]) findEdges(ctx context.Context) error {
	return s.Walk.Run(ctx, s.Known(), s.Settle)
}

// TryUnder runs a candidate once. A narrow run has this search's targets, unless the conditions name others.
func (s Search[O]) TryUnder(ctx context.Context, i int, c Conditions) (Run[O], error) {
	if c.Narrow && c.Scope == "" {
		c.Scope = s.Narrowing.Scope
	}
	return s.Try(ctx, i, c)
}

// record runs a candidate once, for the ledger.
func (s Search[O]) record(ctx context.Context, i int, c Conditions) (Run[O], error) {
	run, err := s.TryUnder(ctx, i, c)
	if err != nil {
		return run, err
	}
	return run, s.Ledger.Add(run)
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

// group runs as many functions at once as the search may run probes.
func (s Search[O]) group(ctx context.Context) (*errgroup.Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, s.Walk.Jobs))
	return group, ctx
}
