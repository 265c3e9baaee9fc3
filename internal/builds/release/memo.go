package release

import (
	"context"
	"sync"
)

// memo keeps the first successful result of a call. Unlike sync.OnceValues it
// forgets failures, and callers can stop waiting for their turn.
type memo[T any] struct {
	once  sync.Once
	turn  chan struct{}
	known bool
	value T
}

func (m *memo[T]) get(ctx context.Context, compute func() (T, error)) (T, error) {
	var none T
	m.once.Do(func() { m.turn = make(chan struct{}, 1) })
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if !m.known {
		value, err := compute()
		if err != nil {
			return none, err
		}
		m.value = value
		m.known = true
	}
	return m.value, nil
}
