package subject

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// Bounds limit a search. The zero value admits every release but the prereleases.
type Bounds struct {
	// Good is believed to work. It is run, and nothing beyond it is.
	Good       *version.Version
	Versions   version.Constraints
	Prerelease bool
}

// Limited reports whether --good or --versions was given.
func (b Bounds) Limited() bool { return b.Good != nil || len(b.Versions) > 0 }

// Allows applies --versions. A prerelease is judged by the release that it leads
// to as well, since it would fail any plain range.
func (b Bounds) Allows(v *version.Version) bool {
	return b.Versions.Check(v) || v.Prerelease() != "" && b.Versions.Check(v.Core())
}

// Offers reports whether a release may be tried without having been named.
func (b Bounds) Offers(v *version.Version) bool {
	return b.Allows(v) && (v.Prerelease() == "" || b.Prerelease)
}

// A History is a subject's releases, as a search sees them.
type History struct {
	Subject Subject
	// Releases are those within the bounds, oldest first. Start and Good index them, the latter with -1 for none.
	Releases    []release.Release
	Start, Good int

	all   []release.Release // whatever the bounds
	hints []int
}

// History lists the releases around a start.
func (s Subject) History(ctx context.Context, start *version.Version, b Bounds) (History, error) {
	listed, err := s.catalog.List(ctx, s.Product.Provider)
	switch {
	case err != nil:
	case !b.Allows(start):
		err = fmt.Errorf("the start release, %s, is outside --versions %q: widen that, or start inside it with --bad",
			start, b.Versions)
	case b.Good != nil && b.Good.Equal(start):
		err = fmt.Errorf("--good %s is the start release, which fails: name another, or leave --good out", b.Good)
	case b.Good != nil:
		err = s.MustHave(ctx, b.Good)
	}
	if err != nil {
		return History{}, err
	}
	return s.historyOf(listed, start, b), nil
}

// Offered lists the usable releases that the bounds offer, oldest first.
func (s Subject) Offered(ctx context.Context, b Bounds) (versions []*version.Version, err error) {
	listed, err := s.catalog.List(ctx, s.Product.Provider)
	for _, r := range listed {
		if r.Unusable == "" && b.Offers(r.Version) {
			versions = append(versions, r.Version)
		}
	}
	return versions, err
}

func (s Subject) historyOf(listed []release.Release, start *version.Version, b Bounds) History {
	h := History{Subject: s, Good: -1}
	prereleases := b.Prerelease || start.Prerelease() != ""
	h.all = slices.DeleteFunc(s.withWithdrawn(listed), func(r release.Release) bool {
		return r.Version.Prerelease() != "" && !prereleases && !r.Version.Equal(b.Good)
	})
	if i, found := indexOf(h.all, start); !found {
		h.all = slices.Insert(h.all, i, release.Release{Version: start})
	}
	h.Releases = slices.DeleteFunc(slices.Clone(h.all), func(r release.Release) bool {
		beyondGood := b.Good != nil && release.Compare(r.Version, b.Good)*release.Compare(start, b.Good) < 0
		return beyondGood || !b.Allows(r.Version)
	})
	h.Start, _ = indexOf(h.Releases, start)
	if b.Good != nil {
		if i, found := indexOf(h.Releases, b.Good); found {
			h.Good = i
		}
	}
	return h
}

// Walk describes the history to the search, which always runs the newest release and the one believed good.
func (h History) Walk() bisect.Search {
	walk := bisect.Search{Len: len(h.Releases), Start: h.Start, Also: []int{len(h.Releases) - 1}, Hints: h.hints}
	if h.Good >= 0 {
		walk.Also = append(walk.Also, h.Good)
		walk.Hints = []int{h.Good}
	}
	walk.Ready = h.ready
	return walk
}

// Cached reports whether a release's build is on this machine.
func (h History) Cached(i int) bool {
	return h.Subject.catalog.Ready(h.Subject.Product.Provider, h.Releases[i].Version)
}

func (h History) ready(i int) bool { return h.Releases[i].Unusable != "" || h.Cached(i) }

// OlderAreReady reports whether every release before the start can be tried without a download.
func (h History) OlderAreReady() bool {
	for i := range h.Start {
		if !h.ready(i) {
			return false
		}
	}
	return true
}

// A voucher is a catalog that can use the user's own copy of a release, given a lock file's hashes for it.
type voucher interface {
	Vouch(p tfaddr.Provider, locked tflang.LockEntry)
}

var _ voucher = (*release.Catalog)(nil)

// WithHint returns the history with a release that was locked before, and so is likely to be good.
// Its build is often still installed, as `init -upgrade` removes none.
func (h History) WithHint(earlier tflang.LockEntry) History {
	if catalog, can := h.Subject.catalog.(voucher); can {
		catalog.Vouch(h.Subject.Product.Provider, earlier)
	}
	if i, found := indexOf(h.Releases, earlier.Version); found {
		h.hints = []int{i}
	}
	return h
}

// FirstNeeded returns the builds that every search begins with and that have to be downloaded, the most urgent first.
func (h History) FirstNeeded() []trial.Build {
	return h.Builds(slices.DeleteFunc(slices.Concat([]int{h.Start}, h.first()), h.ready))
}

// FirstAtHand returns the other releases that every search begins with, if their builds are on this machine.
func (h History) FirstAtHand() []int {
	return slices.DeleteFunc(h.first(), func(i int) bool { return h.Releases[i].Unusable != "" || !h.Cached(i) })
}

// first lists the releases that every search runs after the start.
func (h History) first() (first []int) {
	for _, i := range []int{h.Start - 1, h.Start + 1, len(h.Releases) - 1} {
		if i >= 0 && i < len(h.Releases) && i != h.Start && !slices.Contains(first, i) {
			first = append(first, i)
		}
	}
	return first
}

// Name is the version of a release, as text.
func (h History) Name(i int) string { return h.Releases[i].Version.String() }

// Names lists every release's.
func (h History) Names() []string {
	names := make([]string, len(h.Releases))
	for i := range names {
		names[i] = h.Name(i)
	}
	return names
}

// Major is the first number of a release's version.
func (h History) Major(i int) int { return h.Releases[i].Version.Segments()[0] }

// Bounded reports whether the bounds left any release out.
func (h History) Bounded() bool { return len(h.Releases) < len(h.all) }

// A Neighbour says what lies right beside a release.
type Neighbour int

const (
	// NoNeighbour means that the history ends there.
	NoNeighbour Neighbour = iota
	// LeftOut means that the bounds left the next release out.
	LeftOut
	// Searched means that the next release is the next in Releases too.
	Searched
)

// Beside says what follows a release in a direction: -1 for older, +1 for newer.
func (h History) Beside(i, direction int) Neighbour {
	at, _ := indexOf(h.all, h.Releases[i].Version)
	at = at + direction
	i = i + direction
	switch {
	case at < 0 || at >= len(h.all):
		return NoNeighbour
	case i < 0 || i >= len(h.Releases) || release.Compare(h.all[at].Version, h.Releases[i].Version) != 0:
		return LeftOut
	}
	return Searched
}

// MayLackAfter reports whether releases come from a mirror, and the numbers show a gap between one and the next.
func (h History) MayLackAfter(i int) bool {
	return h.Beside(i, +1) == Searched && h.Subject.catalog.Mirrored(h.Subject.Product.Provider) &&
		!consecutive(h.Releases[i].Version, h.Releases[i+1].Version)
}

// consecutive reports whether b is the next patch, minor or major version after a, prereleases aside.
func consecutive(a, b *version.Version) bool {
	x := a.Segments()
	y := b.Segments()
	return slices.ContainsFunc([][]int{
		{x[0], x[1], x[2]}, {x[0], x[1], x[2] + 1}, {x[0], x[1] + 1, 0}, {x[0] + 1, 0, 0},
	}, func(next []int) bool { return slices.Equal(next, y[:3]) })
}

// Builds returns those of the usable releases among the indexes.
func (h History) Builds(indexes []int) (builds []trial.Build) {
	for _, i := range indexes {
		if h.Releases[i].Unusable == "" {
			builds = append(builds, h.Subject.At(h.Releases[i].Version))
		}
	}
	return builds
}
