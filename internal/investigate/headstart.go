package investigate

import (
	"context"
	"sync"
)

// A headStart uses spare cores, while the start release runs, on the releases
// that any search from it needs. Their runs are judged once the failure is known.
type headStart struct {
	mu     sync.Mutex
	runs   map[string]*earlyRun // by version
	cancel context.CancelFunc
	wg     sync.WaitGroup
}

type earlyRun struct {
	done chan struct{}
	res  *result // nil after a fault, which the search will meet again
}

// getAhead downloads the start's neighbours and the newest release, and runs them if it may.
func (s *session) getAhead(ctx context.Context, start target) {
	if start.product.IsZero() && !s.Core {
		return // Terraform is the subject only if it turns out to crash
	}
	h, err := s.historyAround(ctx, start)
	if err != nil {
		return
	}
	i := h.search.Start
	targets := h.targets(start, []int{i, i - 1, i + 1, len(h.releases) - 1})
	s.downloads.fetch(ctx, s.catalog, targets)
	// A large configuration may be searched by a part of it, at far less cost to its APIs.
	if s.Jobs == 1 || !s.tunable() || s.snapshot.ResourceCount >= largeFrom || s.FailOn != "" && s.snapshot.UsesCwd {
		return
	}
	e := &s.early
	ctx, e.cancel = context.WithCancel(ctx)
	e.runs = map[string]*earlyRun{}
	queue := make(chan target, len(targets))
	for _, t := range targets {
		if !t.version.Equal(start.version) {
			queue <- t
		}
	}
	close(queue)
	for range s.Jobs - 1 {
		e.wg.Go(func() {
			for t := range queue {
				if run := e.begin(t); run != nil {
					if res, err := s.attempt(ctx, t, mode{tuned: true}); err == nil {
						run.res = res
					}
					close(run.done)
				}
			}
		})
	}
}

// begin claims a target for an early run, or returns nil if it has been claimed.
func (e *headStart) begin(t target) *earlyRun {
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, claimed := e.runs[t.String()]; claimed {
		return nil
	}
	e.runs[t.String()] = &earlyRun{done: make(chan struct{})}
	return e.runs[t.String()]
}

// take returns a target's early run, once, waiting for it if it has begun.
func (e *headStart) take(ctx context.Context, t target) *result {
	e.mu.Lock()
	run := e.runs[t.String()]
	if e.runs != nil {
		e.runs[t.String()] = nil
	}
	e.mu.Unlock()
	if run == nil {
		return nil
	}
	select {
	case <-run.done:
		return run.res
	case <-ctx.Done():
		return nil
	}
}

// stop ends the early runs and forgets them.
func (e *headStart) stop() {
	if e.cancel != nil {
		e.cancel()
		e.wg.Wait()
		e.runs, e.cancel = nil, nil
	}
}
