package search

import (
	"context"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// A Scope is a set of targets, one on each line. It is no digest, as
// a saved run must see a secret key in one in order to encrypt it.
type Scope string

// ScopeOf returns the scope of some targets, whatever their order.
func ScopeOf(targets []string) Scope {
	return Scope(strings.Join(slices.Compact(slices.Sorted(slices.Values(targets))), "\n"))
}

// Targets lists the addresses in a scope.
func (s Scope) Targets() []string {
	return strings.FieldsFunc(string(s), func(r rune) bool { return r == '\n' })
}

// A Narrowing says how runs that target some of the resources bear on a symptom.
//
// A narrow run that shows the symptom is taken at its word. One that does not may only lack what brings the
// symptom about, so each good release that the answer names is confirmed by a run of the whole.
type Narrowing[O any] struct {
	// Scope has the targets. Narrow runs with any others do not count.
	Scope Scope
	// StandIn, if set, judges narrow runs by a symptom of the same sort, as this one's resource is no target.
	StandIn func(O) trial.Verdict
	// Wider then has targets that include it, or is "" if only the whole does.
	Wider Scope
}

// tryNarrow finds out, once, whether the targets fail alike alone.
func (s Search[O]) tryNarrow(ctx context.Context) error {
	if !s.Policy.MayNarrow {
		return nil
	}
	e := s.Evidence()
	if e.Intermittent {
		return nil
	}
	_, err := s.RunOnce(ctx, s.Walk.Start, Conditions{Tuned: e.Tuned, Narrow: true, Scope: s.Narrowing.Scope})
	return err
}

// RunOnce returns the ledger's first run of a candidate with a narrow scope, and makes one if there is none.
func (s Search[O]) RunOnce(ctx context.Context, i int, c Conditions) (Run[O], error) {
	runs := s.Ledger.Runs()
	at := slices.IndexFunc(runs, func(r Run[O]) bool { return r.Narrow && r.Scope == c.Scope && r.Key == s.Keys[i] })
	if at >= 0 {
		return runs[at], nil
	}
	return s.record(ctx, i, c)
}

// confirmEnds runs on the whole the good release at each end, and a release beside the range whose failure may be the
// targets' doing. Where a stand-in found the range, it also looks for the symptom itself at each end of that.
func (s Search[O]) confirmEnds(ctx context.Context) error {
	e := s.Evidence()
	if !e.Narrow {
		return nil
	}
	older, newer := s.Walk.Edges(s.Known())
	group, ctx := s.group(ctx)
	for _, i := range slices.Compact([]int{older.Good, older.Bad - 1, older.Bad, newer.Bad, newer.Bad + 1, newer.Good}) {
		if i < 0 || i == len(s.Keys) {
			continue
		}
		switch t := e.Tallies[s.Keys[i]]; {
		case !t.Narrow || failsOnWholeToo(t.Cause):
		case t.Is != bisect.Bad:
			group.Go(func() error { return s.ConfirmOnWhole(ctx, i) })
		case s.Narrowing.StandIn != nil:
			group.Go(func() error { return s.confirmStandIn(ctx, i) })
		}
	}
	return group.Wait()
}

// failsOnWholeToo reports whether more resources are known to be no cure for what kept a narrow run from its end.
func failsOnWholeToo(c trial.Cause) bool {
	lasting := []trial.Cause{trial.NoBuild, trial.CannotLoad, trial.NewerState, trial.Rejected, trial.Crashed}
	return c.Temporary() || slices.Contains(lasting, c)
}

func (s Search[O]) confirmStandIn(ctx context.Context, i int) error {
	if wider := s.Narrowing.Wider; wider != "" {
		run, err := s.RunOnce(ctx, i, Conditions{Tuned: s.Evidence().Tuned, Narrow: true, Scope: wider, Confirming: true})
		if err != nil || s.Judge(run.Seen).Is == bisect.Bad {
			return err
		}
	}
	return s.ConfirmOnWhole(ctx, i)
}

// ConfirmOnWhole is Settle for a verdict that the answer will name, which a narrow run cannot give.
// The run has stock settings, as only narrow ones have shown that tuning hides nothing.
func (s Search[O]) ConfirmOnWhole(ctx context.Context, i int) error {
	if _, confirmed := s.confirmation(i); !confirmed && s.Evidence().Narrow {
		if _, err := s.record(ctx, i, Conditions{Confirming: true, Alone: s.Policy.MayBeHidden}); err != nil {
			return err
		}
	}
	_, err := s.Settle(ctx, i)
	return err
}

// confirmation returns the run that ConfirmOnWhole has made of a candidate, unless an outage has voided it.
func (s Search[O]) confirmation(i int) (_ Run[O], found bool) {
	later := false
	for _, run := range slices.Backward(s.Runs()) {
		if run.Key != s.Keys[i] {
			continue
		}
		if run.Confirming && (!later || !s.Verdict(run).Cause.Temporary()) {
			return run, true
		}
		later = true
	}
	return Run[O]{}, false
}
