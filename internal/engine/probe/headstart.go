package probe

import (
	"cmp"
	"context"
	"reflect"
	"sync"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
)

// A HeadStart runs the trials that a search is likely to begin with, on the cores that the start release leaves
// idle. It hands a result over only for the very trial that is asked for later. Its zero value has begun none.
type HeadStart struct {
	mu sync.Mutex
	// waiting are the trials not yet begun, and begun holds the others by their builds.
	waiting []trial.Trial
	begun   map[string]*earlyRun

	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// An earlyRun has its result and its error once done is closed.
type earlyRun struct {
	trial  trial.Trial
	cancel context.CancelFunc
	done   chan struct{}
	res    trial.Result
	err    error
}

// RunAhead gives requests to the prober's HeadStart, which runs up to jobs at once. Call it once, before the start.
func (p Prober) RunAhead(ctx context.Context, jobs int, requests []Request) {
	h := p.HeadStart
	for _, r := range requests {
		h.waiting = append(h.waiting, p.earlyTrial(r))
	}
	h.begun = map[string]*earlyRun{}
	ctx, h.cancel = context.WithCancel(ctx)
	for range jobs {
		h.workers.Go(func() {
			for h.runNext(ctx, p.Lab) {
			}
		})
	}
}

// earlyTrial is what a search will most likely make of a request. It has the
// shortest limits, so that no early run outlasts what the search will allow.
func (p Prober) earlyTrial(r Request) trial.Trial {
	t := p.trial(r)
	t.DropIdentities = r.Older
	t.Timeout = cmp.Or(p.Timeout, shortestTimeout)
	if p.Command.Fenced() {
		t.Fence = p.limitsWithPatience(shortestPatience)
	}
	return t
}

// runNext runs a waiting trial, and reports whether there was one.
func (h *HeadStart) runNext(ctx context.Context, lab trial.Runner) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	h.mu.Lock()
	if len(h.waiting) == 0 || ctx.Err() != nil {
		h.mu.Unlock()
		return false
	}
	early := &earlyRun{trial: h.waiting[0], cancel: cancel, done: make(chan struct{})}
	h.waiting = h.waiting[1:]
	h.begun[early.trial.Builds.Key()] = early
	h.mu.Unlock()

	defer close(early.done)
	early.res, early.err = lab.Run(ctx, early.trial)
	return true
}

// take returns a trial's result if an early run has it. From its first call on, the search decides what runs.
func (h *HeadStart) take(ctx context.Context, t trial.Trial) (_ trial.Result, found bool) {
	h.mu.Lock()
	early := h.begun[t.Builds.Key()]
	delete(h.begun, t.Builds.Key())
	h.waiting = nil
	h.mu.Unlock()
	if early == nil {
		return trial.Result{}, false
	}
	defer early.cancel()
	if !sameButForLimits(early.trial, t) {
		return trial.Result{}, false
	}
	select {
	case <-early.done:
		return early.res, early.err == nil && !endedTooSoon(early.trial, t, early.res)
	case <-ctx.Done():
		return trial.Result{}, false
	}
}

// Stop ends the early runs that nobody has asked for, and forgets them, so that none can pass for a later control.
// h may be nil.
func (h *HeadStart) Stop() {
	if h != nil && h.cancel != nil {
		h.cancel()
		h.workers.Wait()
		clear(h.begun)
	}
}

// sameButForLimits compares whole trials, so that a field that is added later cannot be overlooked.
func sameButForLimits(a, b trial.Trial) bool {
	a.Timeout = 0
	a.Fence = runner.FenceLimits{}
	b.Timeout = 0
	b.Fence = runner.FenceLimits{}
	return reflect.DeepEqual(a, b)
}

// endedTooSoon reports whether a run was stopped, where the wanted trial's limits may have let it go on.
func endedTooSoon(ran, wanted trial.Trial, res trial.Result) bool {
	stopped := res.Cut != "" || res.Fence != nil && res.Fence.Stopped
	return stopped &&
		(ran.Timeout < wanted.Timeout || ran.Fence.Patience < wanted.Fence.Patience || ran.Fence.Idle < wanted.Fence.Idle)
}
