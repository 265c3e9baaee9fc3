package investigate

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tfbisect/tfbisect/internal/release"
)

// A prefetcher downloads releases ahead of their probes.
type prefetcher struct {
	// cold is set once a probe has had to wait for a download. Until then nothing
	// is fetched on a guess, so that repeating a run downloads nothing.
	cold atomic.Bool

	mu      sync.Mutex
	running map[string]context.CancelFunc
	held    []*release.Build
	wg      sync.WaitGroup
}

// maxFetches includes the downloads that probes are waiting for.
const maxFetches = 4

// fetch downloads the first few targets that are not ready, and drops downloads of any others.
func (p *prefetcher) fetch(ctx context.Context, catalog *release.Catalog, targets []target) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running == nil {
		p.running = map[string]context.CancelFunc{}
	}
	for name, cancel := range p.running {
		if !slices.ContainsFunc(targets, func(t target) bool { return t.String() == name }) {
			cancel()
			delete(p.running, name)
		}
	}
	pending := 0
	for _, t := range targets {
		if catalog.Ready(t.product, t.version) {
			continue
		}
		if pending++; pending > maxFetches {
			break
		}
		if p.running[t.String()] == nil {
			ctx, cancel := context.WithCancel(ctx)
			p.running[t.String()] = cancel
			p.wg.Go(func() {
				// A fault is reported if a probe comes to need this release.
				if build, err := catalog.Install(ctx, t.product, t.version); err == nil {
					build.Release()
				}
			})
		}
	}
}

// hold keeps a build in the cache until close.
func (p *prefetcher) hold(build *release.Build) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = append(p.held, build)
}

func (p *prefetcher) close() {
	p.fetch(context.Background(), nil, nil)
	p.wg.Wait()
	for _, build := range p.held {
		build.Release()
	}
}
