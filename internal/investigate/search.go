package investigate

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// search probes releases until both ends of the bad run are settled, and the
// verdicts behind them can be trusted.
func (s *session) search(ctx context.Context, h *history) error {
	if s.label == "" {
		s.env.Display.Releases(s.nameOf(s.subject()), h.names())
	}
	if err := s.tryNarrow(ctx); err != nil {
		return err
	}
	if s.intermittent() {
		if _, err := s.adapt(ctx); err != nil {
			return err
		}
	}
	for {
		if err := s.round(ctx, h); err != nil {
			return err
		}
		if changed, err := s.adapt(ctx); err != nil {
			return err
		} else if changed || s.dropConstantChanges() {
			continue
		}
		if held, err := s.confirmOnWhole(ctx, h); held || err != nil {
			return err
		}
	}
}

func (s *session) known(h *history) map[int]bisect.Verdict {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := map[int]bisect.Verdict{}
	for i := range h.releases {
		if verdict := s.settled(s.Tallies[h.name(i)]); verdict != "" {
			known[i] = verdict
		}
	}
	return known
}

// round runs the search once, under the present rules.
func (s *session) round(ctx context.Context, h *history) error {
	group, ctx := errgroup.WithContext(ctx)
	known, search := s.known(h), h.search
	var confirming sync.Once
	search.Soon = func(next []int) {
		if s.downloads.cold.Load() {
			s.downloads.fetch(ctx, s.catalog, h.targets(s.start(), next))
		}
		// With no bad neighbour, only more runs of the start can show the failure to be steady.
		if s.Jobs > 1 && !slices.ContainsFunc([]int{search.Start - 1, search.Start + 1}, func(i int) bool {
			return i >= 0 && i < search.Len && (known[i] == "" || known[i] == bisect.Bad)
		}) {
			confirming.Do(func() { group.Go(func() error { return s.confirm(ctx) }) })
		}
	}
	m := mode{tuned: s.Tuned, narrow: s.Narrow}
	group.Go(func() error {
		return search.Run(ctx, known, func(ctx context.Context, i int) (bisect.Verdict, error) {
			r := h.releases[i]
			if r.Unusable != "" {
				return s.record(ctx, s.Tallies, skipped(s.at(r.Version), r.Unusable), m)
			}
			return s.probe(ctx, s.Tallies, s.at(r.Version), m)
		})
	})
	return group.Wait()
}

// probe runs a target until its verdict is settled: at the first failure, or after enough passes.
func (s *session) probe(ctx context.Context, tallies map[string]*tally, t target, m mode) (bisect.Verdict, error) {
	for {
		s.mu.Lock()
		verdict := s.settled(tallies[t.String()])
		s.mu.Unlock()
		if verdict != "" {
			return verdict, nil
		}
		var res *result
		if m.tuned {
			res = s.early.take(ctx, t)
		}
		if res == nil {
			var err error
			if res, err = s.attempt(ctx, t, m); err != nil {
				return "", err
			}
		}
		if _, err := s.record(ctx, tallies, res, m); err != nil {
			return "", err
		}
	}
}

const maxReason = 500

// record judges one run, adds it to its release's tally, and returns the run's verdict.
func (s *session) record(ctx context.Context, tallies map[string]*tally, res *result, m mode) (bisect.Verdict, error) {
	verdict, reason := s.judge(ctx, res)
	if ctx.Err() != nil && !s.AllowWrites {
		return "", ctx.Err()
	}
	reason = s.masker.Mask(reason)
	if runes := []rune(reason); len(runes) > maxReason {
		reason = string(runes[:maxReason]) + "…"
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	name := res.target.String()
	t := tallies[name]
	if t == nil {
		t = &tally{Narrow: len(m.narrow) > 0}
		tallies[name] = t
	}
	before := s.settled(t)
	// One run that fails outweighs any number that pass.
	weight := []bisect.Verdict{"", bisect.Good, bisect.Different, bisect.Untestable, bisect.Bad}
	if slices.Index(weight, verdict) > slices.Index(weight, t.Verdict) {
		t.Verdict, t.Reason = verdict, reason
		t.Crashed = res.Failure != nil && res.Failure.Kind == failure.Crash
		if f := s.failureOf(res); f != nil && f.Kind == failure.Diff {
			t.Diff = f
		}
	}
	if verdict != bisect.Untestable || t.Runs == 0 {
		t.Runs++
	}
	if verdict == bisect.Bad {
		t.Failures++
	}
	t.Took += res.total
	if now := s.settled(t); now != before {
		s.announce(name, now, t.Reason, t.Took)
	}
	return verdict, s.save()
}
