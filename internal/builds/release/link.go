package release

import (
	"context"
	"errors"
	"slices"
	"sync"

	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// releaseID names a release, whatever its source.
type releaseID struct {
	provider tfaddr.Provider
	version  string
}

// downloadScheduler gives the network to one zip at a time. Downloads share the bandwidth, so a second only delays the first.
type downloadScheduler struct {
	mu      sync.Mutex
	needed  map[releaseID]int // how many callers wait for each release
	likely  []releaseID       // the likeliest first
	waiting []*turn           // in order of arrival
	holder  *turn
}

// turn is one transfer's claim on the link.
type turn struct {
	id      releaseID
	granted chan struct{}
	stop    context.CancelCauseFunc
}

var errYield = errors.New("a more urgent download went first")

// need puts a release before every guess, until done is called.
func (l *downloadScheduler) need(id releaseID) (done func()) {
	l.change(func() { l.needed[id]++ })
	return func() { l.change(func() { l.needed[id]-- }) }
}

// expect sets the order among the releases that are needed, and among those that are not.
func (l *downloadScheduler) expect(likely []releaseID) { l.change(func() { l.likely = likely }) }

// use runs transfer when its turn comes. If it has to yield, it is cancelled, and run again later.
func (l *downloadScheduler) use(ctx context.Context, id releaseID, transfer func(context.Context) error) error {
	for {
		turnCtx, stop := context.WithCancelCause(ctx)
		t := &turn{id: id, granted: make(chan struct{}), stop: stop}
		l.change(func() { l.waiting = append(l.waiting, t) })
		var err error
		select {
		case <-t.granted:
			err = transfer(turnCtx)
		case <-ctx.Done():
			err = ctx.Err()
		}
		stop(nil)
		l.change(func() { l.leave(t) })
		if err == nil || ctx.Err() != nil || !errors.Is(context.Cause(turnCtx), errYield) {
			return err
		}
	}
}

func (l *downloadScheduler) leave(t *turn) {
	l.waiting = slices.DeleteFunc(l.waiting, func(other *turn) bool { return other == t })
	if l.holder == t {
		l.holder = nil
	}
}

// change edits the link's state, and then sees to it that the most urgent transfer runs.
func (l *downloadScheduler) change(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit()
	if len(l.waiting) == 0 {
		return
	}
	next := slices.MinFunc(l.waiting, func(a, b *turn) int { return l.rank(a.id) - l.rank(b.id) })
	switch {
	case l.holder == nil:
		l.leave(next)
		l.holder = next
		close(next.granted)
	case l.needed[l.holder.id] == 0 && l.rank(next.id) < l.rank(l.holder.id):
		l.holder.stop(errYield)
	}
}

// rank is lowest for the most urgent release.
func (l *downloadScheduler) rank(id releaseID) int {
	rank := slices.Index(l.likely, id)
	if rank < 0 {
		rank = len(l.likely)
	}
	if l.needed[id] == 0 {
		rank += len(l.likely) + 1
	}
	return rank
}
