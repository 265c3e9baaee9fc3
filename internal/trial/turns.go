package trial

import (
	"context"
	"math"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Turns knows which trials run at the same time, and lets one run alone. Two plans of one
// configuration can get in each other's way, as over a lock or a port. It is safe for concurrent use.
type Turns struct {
	room *semaphore.Weighted

	mu sync.Mutex
	// running counts the trials under way, and begun all so far.
	running, begun int
}

const wholeRoom = math.MaxInt32

// NewTurns returns Turns with nothing under way.
func NewTurns() *Turns { return &Turns{room: semaphore.NewWeighted(wholeRoom)} }

// Take waits until a trial may begin. Call end after it, which reports whether any other ran meanwhile.
func (t *Turns) Take(ctx context.Context, alone bool) (end func() (crowded bool), err error) {
	share := int64(1)
	if alone {
		share = wholeRoom
	}
	if err := t.room.Acquire(ctx, share); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	joined := t.running > 0
	t.running++
	t.begun++
	number := t.begun
	return func() bool {
		defer t.room.Release(share)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.running--
		return joined || t.begun > number
	}, nil
}
