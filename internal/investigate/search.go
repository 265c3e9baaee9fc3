package investigate

import (
	"context"
	"errors"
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
	for {
		if s.intermittent() {
			if err := s.confirm(ctx); err != nil {
				return err
			}
			s.untune()
			s.raiseRepeats()
		}
		if err := s.round(ctx, h); err != nil {
			return err
		}
		if err := s.confirm(ctx); err != nil {
			return err
		}
		if s.untune() || s.raiseRepeats() || s.dropConstantChanges() {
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
	if runes := []rune(s.masker.Mask(reason)); len(runes) > maxReason {
		reason = string(runes[:maxReason]) + "…"
	} else {
		reason = string(runes)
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
		t.Verdict, t.Reason, t.Fenced = verdict, reason, s.fenced()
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

// largeFrom is the number of resources from which the rest of a configuration is
// likely to be most of a probe.
const largeFrom = 30

// tryNarrow lets the failing resources stand in for a large configuration, if they fail alike alone.
func (s *session) tryNarrow(ctx context.Context) error {
	if s.snapshot.ResourceCount < largeFrom || len(s.Tallies) > 1 || len(s.Targets) > 0 || s.Script != "" || s.AllowWrites || s.All ||
		s.intermittent() || len(s.Want.Addresses) == 0 || len(s.Want.Addresses) > s.snapshot.ResourceCount/2 {
		return nil
	}
	res, err := s.attempt(ctx, s.start(), mode{tuned: s.Tuned, narrow: s.Want.Addresses})
	if err != nil {
		return err
	}
	if verdict, _ := s.judge(ctx, res); verdict == bisect.Bad {
		s.Narrow = s.Want.Addresses
		s.say("Searching with %s alone, which fails alike; the boundaries will be confirmed on the whole", listOrNone(s.Narrow))
	}
	return nil
}

// confirmOnWhole reruns, on the whole configuration, each release that the answer
// names. If one disagrees, it forgets every narrow verdict and reports false.
func (s *session) confirmOnWhole(ctx context.Context, h *history) (bool, error) {
	if s.Narrow == nil {
		return true, nil
	}
	known := s.known(h)
	older, newer := h.search.Edges(known)
	named := slices.Concat(h.search.Also, []int{older.Good, older.Bad - 1, older.Bad, newer.Bad, newer.Bad + 1, newer.Good})
	slices.Sort(named)
	named = slices.DeleteFunc(slices.Compact(named), func(i int) bool {
		return known[i] == "" || !s.Tallies[h.name(i)].Narrow || h.releases[i].Unusable != ""
	})
	for _, i := range named {
		delete(s.Tallies, h.name(i))
	}
	errDisagrees := errors.New("the whole configuration disagrees")
	group, groupCtx := errgroup.WithContext(ctx)
	for _, i := range named {
		group.Go(func() error {
			verdict, err := s.probe(groupCtx, s.Tallies, s.at(h.releases[i].Version), mode{tuned: s.Tuned})
			if err == nil && verdict != known[i] {
				return errDisagrees
			}
			return err
		})
	}
	if err := group.Wait(); !errors.Is(err, errDisagrees) {
		return true, err
	}
	s.say("The whole configuration behaves otherwise than %s alone, so the search goes on with the whole", listOrNone(s.Narrow))
	s.Narrow = nil
	for name, t := range s.Tallies {
		if t.Narrow {
			delete(s.Tallies, name)
		}
	}
	return false, nil
}
