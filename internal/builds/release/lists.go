package release

import (
	"context"
	"sync"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
)

// Lists holds what remote sources have listed, so that the catalogs that share it ask each source once.
// It keeps no failure. The zero value is ready, and it is safe for concurrent use.
type Lists struct {
	mu    sync.Mutex
	byKey map[cache.Key]*memo[[]Release]
}

func (l *Lists) get(ctx context.Context, key cache.Key, ask func() ([]Release, error)) ([]Release, error) {
	l.mu.Lock()
	if l.byKey == nil {
		l.byKey = map[cache.Key]*memo[[]Release]{}
	}
	if l.byKey[key] == nil {
		l.byKey[key] = &memo[[]Release]{}
	}
	list := l.byKey[key]
	l.mu.Unlock()
	return list.get(ctx, ask)
}
