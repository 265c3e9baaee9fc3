package bisect

import (
	"context"
	"slices"
)

// A Probe runs one candidate. An error is no verdict: it ends the search.
type Probe func(ctx context.Context, i int) (Verdict, error)

// Run probes until both edges are settled, adding each verdict to known. It
// starts from whatever known holds, so a search can be continued. No probe is
// still running when it returns.
func (s Search) Run(ctx context.Context, known map[int]Verdict, probe Probe) error {
	type result struct {
		i       int
		verdict Verdict
		err     error
		dropped bool
	}
	known[s.Start] = Bad
	results := make(chan result)
	running := map[int]context.CancelFunc{}
	cancelled := map[int]bool{}
	s.running = func(i int) bool { return running[i] != nil && !cancelled[i] }
	// A speculative probe's error counts only once that probe is needed.
	failed := map[int]error{}
	collect := func() {
		r := <-results
		running[r.i]()
		delete(running, r.i)
		delete(cancelled, r.i)
		switch {
		case r.err == nil:
			known[r.i] = r.verdict
		case !r.dropped:
			failed[r.i] = r.err
		}
	}
	defer func() {
		for _, cancel := range running {
			cancel()
		}
		for len(running) > 0 {
			collect()
		}
	}()

	for {
		needed, likely := s.wanted(known)
		// A verdict that arrives late may still reopen an edge.
		if len(needed) == 0 && len(running) == 0 {
			return nil
		}
		for _, i := range needed {
			if failed[i] != nil {
				return failed[i]
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		wanted := slices.Concat(needed, likely)
		if s.Soon != nil {
			s.Soon(wanted)
		}
		for i, cancel := range running {
			if !slices.Contains(wanted, i) {
				cancel()
				cancelled[i] = true
			}
		}
		for rank, i := range wanted {
			if len(running) >= max(1, s.Jobs) {
				break
			}
			if running[i] != nil || failed[i] != nil || rank >= len(needed) && !s.ready(i) {
				continue
			}
			probeCtx, cancel := context.WithCancel(ctx)
			running[i] = cancel
			go func() {
				verdict, err := probe(probeCtx, i)
				results <- result{i, verdict, err, probeCtx.Err() != nil}
			}()
		}
		collect()
	}
}
