package investigate

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tfbisect/tfbisect/bisect"
)

// largeFrom is the number of resources from which the rest of a configuration is
// likely to be most of a probe.
const largeFrom = 30

// tryNarrow lets the failing resources stand in for a large configuration, if they fail alike alone.
func (s *session) tryNarrow(ctx context.Context) error {
	if s.snapshot.ResourceCount < largeFrom || len(s.Tallies) > 1 || len(s.Targets) > 0 || s.Script != "" || s.AllowWrites || s.All ||
		s.intermittent() || len(s.Want.Addresses) == 0 || len(s.Want.Addresses) > s.snapshot.ResourceCount/2 {
		return nil
	}
	res, err := s.attempt(ctx, s.start(), mode{tuned: s.Tuned, narrow: s.Want.Addresses})
	if err != nil {
		return err
	}
	if verdict, _ := s.judge(ctx, res); verdict == bisect.Bad {
		s.Narrow = s.Want.Addresses
		s.say("Searching with %s alone, which fails alike; the boundaries will be confirmed on the whole", listOrNone(s.Narrow))
	}
	return nil
}

// confirmOnWhole reruns, on the whole configuration, each release that the answer
// names. If one disagrees, it forgets every narrow verdict and reports false.
func (s *session) confirmOnWhole(ctx context.Context, h *history) (bool, error) {
	if s.Narrow == nil {
		return true, nil
	}
	known := s.known(h)
	older, newer := h.search.Edges(known)
	named := slices.Concat(h.search.Also, []int{older.Good, older.Bad - 1, older.Bad, newer.Bad, newer.Bad + 1, newer.Good})
	slices.Sort(named)
	named = slices.DeleteFunc(slices.Compact(named), func(i int) bool {
		return known[i] == "" || !s.Tallies[h.name(i)].Narrow || h.releases[i].Unusable != ""
	})
	for _, i := range named {
		delete(s.Tallies, h.name(i))
	}
	errDisagrees := errors.New("the whole configuration disagrees")
	group, groupCtx := errgroup.WithContext(ctx)
	for _, i := range named {
		group.Go(func() error {
			verdict, err := s.probe(groupCtx, s.Tallies, s.at(h.releases[i].Version), mode{tuned: s.Tuned})
			if err == nil && verdict != known[i] {
				return errDisagrees
			}
			return err
		})
	}
	if err := group.Wait(); !errors.Is(err, errDisagrees) {
		return true, err
	}
	s.say("The whole configuration behaves otherwise than %s alone, so the search goes on with the whole", listOrNone(s.Narrow))
	s.Narrow = nil
	for name, t := range s.Tallies {
		if t.Narrow {
			delete(s.Tallies, name)
		}
	}
	return false, nil
}
