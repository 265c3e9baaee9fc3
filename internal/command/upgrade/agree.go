package upgrade

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// A place is a line that names a dependency's version, in a file that is given by its real path.
type place struct {
	file string
	line int
	// origin tells apart the dependencies of one line.
	origin string
}

func placeOf(home string, d dependency, file string, line int) place {
	return place{realPath(disk.Resolve(home, filepath.FromSlash(file))), line, d.origin()}
}

func realPath(path string) string {
	path, _ = filepath.Abs(path) // without it, no root seems to share the file
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func (c *comparison) placesOf(d dependency) (places []place) {
	for _, r := range d.requirements() {
		if r.Module == "" {
			places = append(places, placeOf(c.home, d, r.File, r.Line))
		}
	}
	return places
}

// A choice is what one root recommends for one dependency.
type choice struct {
	subject string
	// name is "" if it recommends nothing, and release nil if that is no release.
	name    string
	release *version.Version
	// places all name its version, and edited are those that have to change.
	places, edited []place
	// mayRise is set if the root is clean, and has not been asked yet whether a later release would do too.
	mayRise bool
}

func (c *comparison) choices() (all []choice) {
	for _, d := range c.raised {
		build := c.outcomes[d.Product].recommended
		one := choice{subject: d.ID, places: c.placesOf(d)}
		if build != nil {
			one.name = *c.entryOf(d).Recommended
			one.release = build.Version
		}
		for _, edit := range editsOf(d, d.requirements(), build) {
			one.edited = append(one.edited, placeOf(c.home, d, edit.File, edit.Line))
		}
		one.mayRise = c.keepsNew(d, build) && len(one.edited) == 0 && len(c.ceilingsFor(d)) == 0
		all = append(all, one)
	}
	return all
}

// keepsNew reports whether a build is the new release of a dependency that is clean. Later ones were never tried.
func (c *comparison) keepsNew(d dependency, build *trial.Build) bool {
	return c.outcomes[d.Product].status == report.Clean && d.hasHistory() && build != nil && d.to.Version.Equal(build.Version)
}

func (c *comparison) ceilingsFor(d dependency) (ceilings []*version.Version) {
	for _, at := range c.placesOf(d) {
		if ceiling, has := c.siblings.ceilings[at]; has {
			ceilings = append(ceilings, ceiling)
		}
	}
	return ceilings
}

// underCeiling returns the newest clean build that the other roots can have too, given this root's own choice.
func (c chooser) underCeiling(ctx context.Context, own *trial.Build) (*trial.Build, error) {
	d := c.dependency
	ceilings := c.ceilingsFor(d)
	if own == nil || len(ceilings) == 0 {
		return own, nil
	}
	ceiling := slices.MinFunc(ceilings, compareReleases)
	mayRise := c.keepsNew(d, own) && compareReleases(own.Version, ceiling) < 0 && majorOf(ceiling) < c.majorCap()
	fits := own.Version != nil && compareReleases(own.Version, ceiling) <= 0 || own.Name != "" && own.Name == d.from.Name
	if fits && !mayRise {
		return own, nil
	}
	o := c.outcomes[d.Product]
	o.addNote("Its version is written in a file that other roots use, and the recommendation is the one for them all.")
	if ceiling == nil || !d.hasHistory() {
		return c.old(), nil
	}
	clean, err := c.tryCeiling(ctx, ceiling)
	if clean || err != nil {
		return new(d.At(ceiling)), err
	}
	below := c.releases(ctx, ceiling)
	if mayRise {
		return c.lastClean(ctx, slices.DeleteFunc(below, own.Version.GreaterThanOrEqual), own)
	}
	return c.lastClean(ctx, slices.DeleteFunc(below, o.covers), c.old())
}

// tryCeiling notes what the release shows, unless a finding says so already.
func (c chooser) tryCeiling(ctx context.Context, ceiling *version.Version) (clean bool, _ error) {
	clean, run, err := c.try(ctx, ceiling)
	if clean || err != nil {
		return clean, err
	}
	if fresh := c.unaccounted(c.baseline.compare(run.Seen).fresh); len(fresh) > 0 {
		c.outcomes[c.dependency.Product].addDeadEnd(ceiling.String(), symptom.Summary(fresh).Message, run.Narrow)
	}
	return false, nil
}

// compareReleases puts nil first.
func compareReleases(a, b *version.Version) int {
	switch {
	case a != nil && b != nil:
		return a.Compare(b)
	case a != nil:
		return +1
	case b != nil:
		return -1
	}
	return 0
}

// ceilingsOf returns the lowest recommendation for each place that some root would have edited. One that may still
// rise holds no other back.
func ceilingsOf(choices []choice) map[place]*version.Version {
	ceilings := map[place]*version.Version{}
	for _, c := range choices {
		for _, at := range c.edited {
			ceilings[at] = c.release
		}
	}
	for _, c := range choices {
		holdsBack := c.release != nil && !c.mayRise
		for _, at := range c.places {
			if ceiling, isEdited := ceilings[at]; isEdited && holdsBack && compareReleases(c.release, ceiling) < 0 {
				ceilings[at] = c.release
			}
		}
	}
	return ceilings
}

// misses reports whether a choice is above the ceiling of one of its places, or below it and may rise.
func (c choice) misses(ceilings map[place]*version.Version) bool {
	return c.name != "" && slices.ContainsFunc(c.places, func(at place) bool {
		ceiling, has := ceilings[at]
		staysOnFork := ceiling == nil && !slices.Contains(c.edited, at)
		order := compareReleases(c.release, ceiling)
		return has && (staysOnFork || order > 0 || order < 0 && c.mayRise)
	})
}

// agree moves the recommendations until the roots that share a place have the same. A root that is asked again goes
// on with its saved run, so it plans only what is new. The ceilings only ever fall, so this ends.
func (r *repository) agree(ctx context.Context) {
	for ctx.Err() == nil {
		fell := false
		for at, ceiling := range ceilingsOf(r.choices()) {
			if before, had := r.siblings.ceilings[at]; !had || compareReleases(ceiling, before) < 0 {
				r.siblings.ceilings[at] = ceiling
				fell = true
			}
		}
		if !fell {
			return
		}
		for _, m := range r.members {
			if slices.ContainsFunc(m.choices, func(c choice) bool { return c.misses(r.siblings.ceilings) }) {
				r.askAgain(ctx, m)
			}
		}
	}
}

// askAgain keeps a root's verdict if it cannot be opened once more. Its recommendation then shows as unverified.
func (r *repository) askAgain(ctx context.Context, m *member) {
	again := r.judge(ctx, m.root, true)
	m.Plans += again.Plans
	if again.Error != "" {
		m.Notes = append(m.Notes, "The version for a shared file could not be tried here: "+again.Error)
		return
	}
	again.Plans = m.Plans
	again.Seconds += m.Seconds
	again.Notes = m.Notes
	*m = *again
}

func (r *repository) choices() (all []choice) {
	for _, m := range r.members {
		all = append(all, m.choices...)
	}
	return all
}

// sharedEdits lists the places to edit that more than one root uses.
func (r *repository) sharedEdits() (edits []report.SharedEdit) {
	choices := r.choices()
	ceilings := ceilingsOf(choices)
	inOrder := func(a, b place) int {
		return cmp.Or(cmp.Compare(a.file, b.file), a.line-b.line, cmp.Compare(a.origin, b.origin))
	}
	for _, at := range slices.SortedFunc(maps.Keys(ceilings), inOrder) {
		lowest := choices[slices.IndexFunc(choices, func(c choice) bool {
			return c.name != "" && slices.Contains(c.places, at) && compareReleases(c.release, ceilings[at]) == 0 &&
				(c.release != nil || slices.Contains(c.edited, at))
		})]
		file, _ := filepath.Rel(realPath(r.options.Path), at.file) // both are in one repository
		edit := report.SharedEdit{
			File: filepath.ToSlash(file), Line: at.line, Subject: lowest.subject, Recommended: lowest.name,
			Verified: []string{},
		}
		for _, root := range slices.Concat(r.survey.Roots, r.survey.Outside) {
			var own []choice
			i := slices.IndexFunc(r.members, func(m *member) bool { return m.Directory == root.Name })
			if i >= 0 {
				own = slices.DeleteFunc(slices.Clone(r.members[i].choices), func(c choice) bool {
					return !slices.Contains(c.places, at)
				})
			}
			switch {
			case len(own) > 0 && own[0].name == lowest.name && r.members[i].Verified:
				edit.Verified = append(edit.Verified, root.Name)
			case len(own) > 0 || root.Uses(at.file):
				edit.Unverified = append(edit.Unverified, root.Name)
			}
		}
		if len(edit.Verified)+len(edit.Unverified) > 1 {
			edits = append(edits, edit)
		}
	}
	return edits
}
