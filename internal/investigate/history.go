package investigate

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/release"
)

// A history is the subject's releases, as the search sees them.
type history struct {
	releases []release.Release // within the bounds
	all      []release.Release // whatever the bounds
	search   bisect.Search
}

func indexOf(releases []release.Release, v *version.Version) (int, bool) {
	return slices.BinarySearchFunc(releases, v, func(r release.Release, v *version.Version) int { return release.Compare(r.Version, v) })
}

// allows applies --versions. A prerelease is judged by the release it leads to
// as well, since it would fail any plain range.
func (s *session) allows(v *version.Version) bool {
	return s.versions.Check(v) || v.Prerelease() != "" && s.versions.Check(v.Core())
}

func (s *session) historyAround(ctx context.Context, start target) (*history, error) {
	listed, err := s.catalog.List(ctx, start.product)
	if err != nil {
		return nil, err
	}
	if !s.allows(start.version) {
		return nil, fmt.Errorf("the start release, %s, is outside --versions %q: widen that, or start inside it with --bad", start, s.Versions)
	}
	if s.good != nil {
		if s.good.Equal(start.version) {
			return nil, fmt.Errorf("--good %s is the start release, which fails: name another, or leave --good out", s.good)
		}
		if err := s.mustExist(ctx, start.product, s.good); err != nil {
			return nil, err
		}
	}
	prereleases := s.Prerelease || start.version.Prerelease() != ""
	h := &history{all: slices.DeleteFunc(slices.Clone(listed), func(r release.Release) bool {
		return r.Version.Prerelease() != "" && !prereleases && !r.Version.Equal(s.good)
	})}
	if i, found := indexOf(h.all, start.version); !found {
		h.all = slices.Insert(h.all, i, release.Release{Version: start.version})
	}
	h.releases = slices.DeleteFunc(slices.Clone(h.all), func(r release.Release) bool {
		beyondGood := s.good != nil && release.Compare(r.Version, s.good)*release.Compare(start.version, s.good) < 0
		return beyondGood || !s.allows(r.Version)
	})

	h.search = bisect.Search{Len: len(h.releases), All: s.All, Jobs: s.Jobs, Also: []int{len(h.releases) - 1}}
	h.search.Start, _ = indexOf(h.releases, start.version)
	if s.good != nil {
		if i, found := indexOf(h.releases, s.good); found {
			h.search.Also = append(h.search.Also, i)
		}
	}
	h.search.Ready = func(i int) bool {
		return h.releases[i].Unusable != "" || s.catalog.Ready(start.product, h.releases[i].Version)
	}
	return h, nil
}

func (h *history) name(i int) string { return h.releases[i].Version.String() }

func (h *history) names() []string {
	names := make([]string, len(h.releases))
	for i := range names {
		names[i] = h.name(i)
	}
	return names
}

// targets returns the usable releases among the indexes.
func (h *history) targets(like target, indexes []int) (targets []target) {
	for _, i := range indexes {
		if i >= 0 && i < len(h.releases) && h.releases[i].Unusable == "" {
			targets = append(targets, target{product: like.product, version: h.releases[i].Version})
		}
	}
	return targets
}

func (s *session) mustExist(ctx context.Context, product tfaddr.Provider, v *version.Version) error {
	if product == release.Terraform && v.Equal(s.cli.Version) {
		return nil
	}
	releases, err := s.catalog.List(ctx, product)
	if err != nil {
		return err
	}
	i, found := indexOf(releases, v)
	if found {
		return nil
	}
	var near []string
	for _, r := range releases[max(0, i-2):min(len(releases), i+2)] {
		near = append(near, r.Version.String())
	}
	return fmt.Errorf("%s has no release %s: the nearest are %s", s.nameOf(product), v, listOrNone(near))
}
