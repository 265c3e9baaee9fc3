package investigate

import (
	"context"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// maxIsolations bounds the runs spent on getting other crashes out of the way.
const maxIsolations = 30

// reproduceAlone is reproduce for a reduction. A provider shows only its first
// crash, so another may hide the one asked for, always or now and then. It finds
// resources that fail alike by themselves, and checks steadiness on those.
func (s *session) reproduceAlone(ctx context.Context) (*miss, error) {
	missed, err := s.reproduce(ctx)
	if err != nil {
		return nil, err
	}
	t, blame, wanted := s.start(), s.Want, func(res *result) bool {
		verdict, _ := s.judge(ctx, res)
		return verdict == bisect.Bad
	}
	if missed != nil {
		t, blame, wanted = missed.start.target, missed.start.Failure, s.sought
	}
	res, targets, err := s.isolate(ctx, t, blame, wanted)
	if err != nil || missed != nil && res == nil {
		return missed, err
	}
	if res != nil {
		defer func(all []string) { s.Targets = all }(s.Targets)
		s.Targets, s.Want, s.Watched = targets, nil, nil
		clear(s.Tallies)
		if err := s.adopt(ctx, &observation{last: res}); err != nil {
			return nil, err
		}
	}
	_, err = s.adapt(ctx)
	return nil, err
}

// isolate runs each resource that a crash blames alone, and then the rest without
// them, until a run is the one wanted. It returns nil if none is.
func (s *session) isolate(ctx context.Context, t target, blame *failure.Failure, wanted func(*result) bool) (*result, []string, error) {
	rest := s.snapshot.Addresses()
	for budget := maxIsolations; len(s.Targets) == 0 && blame != nil && blame.Kind == failure.Crash && len(blame.Addresses) > 0; {
		var tries [][]string
		for _, address := range blame.Addresses {
			tries = append(tries, []string{address})
			rest = slices.DeleteFunc(rest, func(other string) bool {
				return other == failure.WithoutKeys(address) || strings.HasPrefix(other, "action.")
			})
		}
		if len(rest) > 0 {
			tries = append(tries, slices.Clone(rest))
		}
		for _, targets := range tries {
			if budget--; budget < 0 {
				return nil, nil, nil
			}
			res, err := s.attempt(ctx, t, mode{narrow: targets})
			if err != nil || wanted(res) {
				return res, targets, err
			}
			blame = res.Failure
		}
		if len(rest) == 0 {
			break
		}
	}
	return nil, nil, nil
}
