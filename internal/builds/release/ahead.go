package release

import (
	"context"
	"slices"
	"sync"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// A PrefetchRequest is a release that may be installed soon.
type PrefetchRequest struct {
	Provider tfaddr.Provider
	Version  *version.Version
	// Sure is set if it will be. Otherwise it is a guess.
	Sure bool
}

func (w PrefetchRequest) id() releaseID { return releaseID{w.Provider, w.Version.String()} }

// maxAhead is how many releases are made ready to download. The link takes only one of them at a time.
const maxAhead = 3

// ahead is the downloads that no caller of Install may be waiting for.
type ahead struct {
	mu      sync.Mutex
	running map[PrefetchRequest]context.CancelFunc
	all     sync.WaitGroup
}

// FetchAhead downloads the first few wishes that are not at hand, the likeliest first, while the link would be idle.
// It stops the downloads of earlier wishes that are not among them, and keeps what they got.
//
// A guess waits until another download has shown that its source can resume one, as it may have to yield. So
// repeating a run, which needs no download, fetches nothing on a guess either.
func (c *Catalog) FetchAhead(ctx context.Context, wishes []PrefetchRequest) {
	var missing []PrefetchRequest
	var ids []releaseID
	for _, w := range wishes {
		w.Provider = c.meant(w.Provider)
		if len(missing) < maxAhead && !slices.Contains(ids, w.id()) && !c.Ready(w.Provider, w.Version) {
			missing = append(missing, w)
			ids = append(ids, w.id())
		}
	}
	c.ahead.mu.Lock()
	defer c.ahead.mu.Unlock()
	c.link.expect(ids)
	for w, cancel := range c.ahead.running {
		if !slices.Contains(ids, w.id()) {
			cancel()
			delete(c.ahead.running, w)
		}
	}
	// A guess that has become sure is begun again. The two share one download.
	for _, w := range missing {
		if c.ahead.running[w] == nil {
			ctx, cancel := context.WithCancel(ctx)
			c.ahead.running[w] = cancel
			c.ahead.all.Go(func() { c.fetchWish(ctx, w) })
		}
	}
}

func (c *Catalog) fetchWish(ctx context.Context, w PrefetchRequest) {
	if !w.Sure {
		select {
		case <-c.product(w.Provider).resumable:
		case <-ctx.Done():
			return
		}
	}
	// A fault is reported if a caller comes to need this release.
	if build, err := c.install(ctx, w.Provider, w.Version); err == nil {
		build.Release()
	}
}

// StopFetching ends the downloads that FetchAhead began, and waits for them.
func (c *Catalog) StopFetching() {
	c.FetchAhead(context.Background(), nil)
	c.ahead.all.Wait()
}
