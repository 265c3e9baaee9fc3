package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/util/httpclient"
)

// sourceList is what one source has of a provider.
type sourceList struct {
	releases []Release
	// fault is set if the source could not be asked, and the releases are then those that it had on that date.
	fault error
	date  time.Time
}

// savedList is a sourceList in the cache.
type savedList struct {
	Date     time.Time      `json:"date"`
	Releases []savedRelease `json:"releases"`
}

type savedRelease struct {
	Version  string `json:"version"`
	Unusable string `json:"unusable,omitempty"`
}

// listOf asks a source for p's releases, and falls back on its last answer if it is out of reach.
func (c *Catalog) listOf(ctx context.Context, s source, p tfaddr.Provider) (sourceList, error) {
	ask := func() ([]Release, error) {
		releases, err := s.list(ctx, p)
		if isNotFound(err) {
			err = nil
		}
		return releases, err
	}
	if _, local := s.(*directory); local {
		releases, err := ask()
		return sourceList{releases: releases}, err
	}
	key := cache.Key{Name: name(p), Origin: c.Platform() + " " + s.origin(p, nil)}
	releases, err := c.lists.get(ctx, key, ask)
	if err == nil {
		c.saveList(key, releases)
		return sourceList{releases: releases}, nil
	}
	if last, found := c.lastList(key); found && isOutOfReach(err) {
		last.fault = err
		return last, nil
	}
	return sourceList{}, err
}

// isOutOfReach tells an outage from a refusal or a wrong answer, which the user has to hear of.
func isOutOfReach(err error) bool {
	outages := []httpclient.Cause{httpclient.Unreachable, httpclient.Broken, httpclient.Busy, httpclient.TooSlow}
	return slices.Contains(outages, httpclient.CauseOf(err))
}

func (c *Catalog) saveList(key cache.Key, releases []Release) {
	list := savedList{Date: time.Now()}
	for _, r := range releases {
		list.Releases = append(list.Releases, savedRelease{r.Version.Original(), r.Unusable})
	}
	if data, err := json.Marshal(list); err == nil {
		_ = c.cache.SaveList(key, data) // this run does not need it
	}
}

func (c *Catalog) lastList(key cache.Key) (sourceList, bool) {
	var saved savedList
	data, err := c.cache.LastList(key)
	if err != nil || json.Unmarshal(data, &saved) != nil {
		return sourceList{}, false
	}
	list := sourceList{date: saved.Date}
	for _, r := range saved.Releases {
		v, err := version.NewVersion(r.Version)
		if err != nil {
			return sourceList{}, false
		}
		list.releases = append(list.releases, Release{v, r.Unusable})
	}
	return list, true
}

func (l sourceList) note(s source, p tfaddr.Provider) string {
	return fmt.Sprintf("The releases of %s are those that %s listed on %s, as it is out of reach now. "+
		"There may be newer ones, and those that are not in the cache were not tested.",
		name(p), s, l.date.Format(time.DateOnly))
}

// Notes returns a caveat for each list that came from the cache instead of its source.
func (c *Catalog) Notes() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.notes)
}

// Outage returns why the list of p's releases may lack the newest, or nil if it is today's.
func (c *Catalog) Outage(ctx context.Context, p tfaddr.Provider) error {
	p = c.meant(p)
	offers, err := c.offers(ctx, p)
	if IsUnknown(err) {
		return nil
	}
	for _, o := range offers {
		if o.fault != nil {
			return cannotList(p, o.fault)
		}
	}
	return err
}

// IsUnknown reports whether the sources were all asked for a list, and none has any release.
func IsUnknown(err error) bool { return errors.Is(err, errUnknown) }
