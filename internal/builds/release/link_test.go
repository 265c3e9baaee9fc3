package release

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
)

func TestLinkCarriesOneTransferAtATimeInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &downloadScheduler{needed: map[releaseID]int{}}
		id := func(name string) releaseID { return releaseID{version: name} }
		var order []string
		var all sync.WaitGroup
		finish := make(chan struct{})
		begin := func(name string) {
			all.Go(func() {
				check(l.use(t.Context(), id(name), func(ctx context.Context) error {
					order = append(order, name)
					select {
					case <-finish:
						return nil
					case <-ctx.Done():
						return ctx.Err()
					}
				}))
			})
			synctest.Wait()
		}
		l.expect([]releaseID{id("urgent"), id("likely"), id("unlikely")})
		for _, name := range []string{"needed", "also needed", "urgent"} {
			defer l.need(id(name))()
		}
		for _, name := range []string{"unlikely", "likely", "needed", "also needed", "urgent"} {
			begin(name)
		}
		// Guesses yield, and a needed transfer does not.
		want := []string{"unlikely", "likely", "needed"}
		if !slices.Equal(order, want) {
			t.Errorf("began %q, want %q", order, want)
		}
		close(finish)
		all.Wait()
		if want = append(want, "urgent", "also needed", "likely", "unlikely"); !slices.Equal(order, want) {
			t.Errorf("began %q, want %q", order, want)
		}
	})
}
