package release

import (
	"context"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
)

// flight is one download and the callers who wait for it.
type flight struct {
	waiters int // guarded by Catalog.mu
	cancel  context.CancelFunc
	done    chan struct{}
	entry   *cache.Entry // keeps the build from being pruned until every waiter holds it
	err     error
}

// share returns the cache entry for key. Concurrent callers share one run of
// fill, which is cancelled only when the last of them gives up.
func (c *Catalog) share(
	ctx context.Context, key cache.Key, fill func(context.Context, string) error,
) (*cache.Entry, error) {
	build := func(ctx context.Context) (*cache.Entry, error) {
		return c.cache.Build(ctx, key, func(dir string) error { return fill(ctx, dir) })
	}
	c.mu.Lock()
	f := c.flights[key]
	if f == nil {
		shared, cancel := context.WithCancel(context.WithoutCancel(ctx))
		f = &flight{cancel: cancel, done: make(chan struct{})}
		c.flights[key] = f
		go func() {
			defer close(f.done)
			f.entry, f.err = build(shared)
		}()
	}
	f.waiters++
	c.mu.Unlock()
	defer c.leave(key, f)

	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-f.done:
	}
	if f.err != nil {
		return nil, f.err
	}
	return build(ctx)
}

func (c *Catalog) leave(key cache.Key, f *flight) {
	c.mu.Lock()
	f.waiters--
	last := f.waiters == 0
	if last {
		delete(c.flights, key)
	}
	c.mu.Unlock()
	if !last {
		return
	}
	f.cancel()
	// Waiting means that no half-filled build is left if the process ends next.
	<-f.done
	if f.entry != nil {
		f.entry.Release()
	}
}
