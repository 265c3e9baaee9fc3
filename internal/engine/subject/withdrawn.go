package subject

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/builds/release"
)

// Withdrawn reports whether the locked release is no longer available, so that another stands in for it.
func (s Subject) Withdrawn() bool { return len(s.StandIns) > 0 }

// Release is the one that the user's own run is made with: the pinned one, or the nearest to that if it is withdrawn.
func (s Subject) Release() *version.Version {
	if s.Withdrawn() {
		return s.StandIns[0]
	}
	return s.Pinned
}

// StandInsFor returns the releases that may take the place of a provider's locked one, if its source does not
// list that and no copy is on this machine. Otherwise it returns none.
func (set Set) StandInsFor(ctx context.Context, s Subject, b Bounds) ([]*version.Version, error) {
	if s.Pinned == nil || s.catalog.Ready(s.Product.Provider, s.Pinned) {
		return nil, nil
	}
	listed, err := s.catalog.List(ctx, s.Product.Provider)
	if _, found := indexOf(listed, s.Pinned); found || err != nil {
		return nil, err
	}
	offered, err := s.Offered(ctx, b)
	offered = slices.DeleteFunc(offered, b.Good.Equal)
	// An exact version allows no other release, and yet its owner has to move to one.
	for _, limits := range []version.Constraints{s.Constraints, ModuleLimits(set.Requirements(s)), nil} {
		allowed := slices.DeleteFunc(slices.Clone(offered), func(v *version.Version) bool { return !limits.Check(v) })
		if len(allowed) > 0 {
			return neighbours(allowed, s.Pinned), err
		}
	}
	return nil, err
}

// neighbours returns the releases on each side of one that is not among them, the nearer first. That is the one with
// its major or minor version, and otherwise the newer, as an older release may not read the state.
func neighbours(releases []*version.Version, v *version.Version) []*version.Version {
	i, _ := slices.BinarySearchFunc(releases, v, release.Compare)
	beside := slices.Clone(releases[max(0, i-1):min(len(releases), i+1)])
	slices.SortFunc(beside, func(a, b *version.Version) int {
		return cmp.Or(numbersShared(b, v)-numbersShared(a, v), release.Compare(b, a))
	})
	return beside
}

// numbersShared counts the leading numbers that two versions have in common.
func numbersShared(a, b *version.Version) (n int) {
	for n < 3 && a.Segments()[n] == b.Segments()[n] {
		n++
	}
	return n
}

// withWithdrawn puts a withdrawn release back among those listed, as one that cannot be tested. Without it,
// an answer would name the next release as the first with a failure that the user has already.
func (s Subject) withWithdrawn(listed []release.Release) []release.Release {
	listed = slices.Clone(listed)
	if !s.Withdrawn() {
		return listed
	}
	i, _ := indexOf(listed, s.Pinned)
	return slices.Insert(listed, i, release.Release{Version: s.Pinned, Unusable: "its source does not list it"})
}
