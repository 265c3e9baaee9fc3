package lab

import (
	"context"
	"slices"
	"sync"

	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// A prefetcher downloads releases ahead of their trials.
type prefetcher struct {
	mu sync.Mutex
	// cold is set once a build that is certainly needed has had to be downloaded. Until
	// then nothing is fetched on a guess, so that repeating a run downloads nothing.
	cold    bool
	running map[string]context.CancelFunc
	wg      sync.WaitGroup
}

// maxFetches includes the downloads that trials are waiting for.
const maxFetches = 4

// Prefetch downloads the first few builds that are not at hand, and drops downloads
// of any others. The first of the builds is needed, and the rest are likely to be.
func (l *Lab) Prefetch(ctx context.Context, builds []trial.Build) {
	if l.options.Command.Timed {
		return // unpacking a build would slow the run that is being timed
	}
	var missing []trial.Build
	needed := false
	for i, build := range builds {
		if len(missing) == maxFetches || build.Product.Module != "" || l.builds.atHand(build) != "" {
			continue
		}
		if !l.Catalog.Ready(build.Product.Provider, build.Version) {
			missing, needed = append(missing, build), needed || i == 0
		}
	}
	l.builds.ahead.fetch(ctx, l.Catalog, missing, needed)
}

func (p *prefetcher) fetch(ctx context.Context, catalog *release.Catalog, builds []trial.Build, needed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cold = p.cold || needed; !p.cold {
		return
	}
	for name, cancel := range p.running {
		if !slices.ContainsFunc(builds, func(b trial.Build) bool { return fullName(b) == name }) {
			cancel()
			delete(p.running, name)
		}
	}
	if p.running == nil {
		p.running = map[string]context.CancelFunc{}
	}
	for _, build := range builds {
		if p.running[fullName(build)] != nil {
			continue
		}
		ctx, cancel := context.WithCancel(ctx)
		p.running[fullName(build)] = cancel
		p.wg.Go(func() {
			// A fault is reported if a trial comes to need this release.
			if installed, err := catalog.Install(ctx, build.Product.Provider, build.Version); err == nil {
				installed.Release()
			}
		})
	}
}

func (p *prefetcher) stop() {
	p.fetch(context.Background(), nil, nil, false)
	p.wg.Wait()
}
