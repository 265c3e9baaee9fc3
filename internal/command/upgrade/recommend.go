package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

// recommend chooses a build for each dependency in turn, beside those chosen before it, and plans them together.
// If they fail so, it does that again with each culprit at its old build.
func (c *comparison) recommend(ctx context.Context) error {
	regressed := func(d dependency) bool { return c.outcomes[d.Product].status == report.Regressed }
	if slices.ContainsFunc(c.raised, regressed) {
		c.step(4, "choosing the versions to use")
	}
	for _, cautious := range []bool{false, true} {
		builds, complete, err := c.choose(ctx, cautious)
		if err != nil || !complete {
			return err
		}
		run, err := c.plan(ctx, "the recommended versions", builds)
		if err != nil {
			return err
		}
		found := c.baseline.compare(run.Seen)
		if found.isClean() {
			c.recommended = builds
			known := symptom.Observation{Warnings: slices.Concat(c.first.Seen.Warnings, c.warnings)}
			c.warnings = append(c.warnings, symptom.NewWarnings(known, run.Seen)...)
			return nil
		}
		c.Journal.Note("The newest clean release of each dependency does not go with the others: %s", describe(found))
	}
	for _, o := range c.outcomes {
		o.recommended = nil
	}
	return nil
}

func describe(found news) string {
	if len(found.fresh) == 0 {
		return found.doubt
	}
	return symptom.Summary(found.fresh).Message
}

// choose returns the set to recommend. It is not complete if some dependency has no build that can be.
func (c *comparison) choose(ctx context.Context, cautious bool) (builds trial.Builds, complete bool, err error) {
	builds = c.floor
	complete = true
	var settled []trial.Product
	for _, d := range slices.SortedStableFunc(slices.Values(c.raised), c.inTurn) {
		o := c.outcomes[d.Product]
		settled = append(settled, d.Product)
		choice := chooser{comparison: c, dependency: d, beside: builds, settled: settled}
		switch {
		case o.status == report.Untestable:
		case o.status == report.Clean:
			o.recommended, err = choice.ofClean(ctx)
		case cautious || !d.hasHistory():
			o.recommended = choice.old()
		default:
			o.recommended, err = choice.ofCulprit(ctx)
		}
		if err == nil {
			o.recommended, err = choice.underCeiling(ctx, o.recommended)
		}
		if err != nil {
			return nil, false, err
		}
		if o.recommended == nil {
			complete = false
			continue
		}
		if builds, err = choice.setWith(ctx, *o.recommended); err != nil {
			return nil, false, err
		}
	}
	return builds, complete, nil
}

// inTurn puts the CLI first, as it is the hardest to hold back, and the modules
// last, as they follow what they require. A culprit comes before the others of its kind.
func (c *comparison) inTurn(a, b dependency) int {
	rank := func(d dependency) (n int) {
		if d.Product.IsProvider() {
			n = 2
		} else if d.IsModule() {
			n = 4
		}
		if c.outcomes[d.Product].status != report.Regressed {
			n++
		}
		return n
	}
	return rank(a) - rank(b)
}

// A chooser finds the build of one dependency to recommend.
type chooser struct {
	*comparison
	dependency dependency
	// beside holds the choices so far. Those that are settled, this dependency among them, may not move.
	beside  trial.Builds
	settled []trial.Product
}

func (c chooser) setWith(ctx context.Context, build trial.Build) (trial.Builds, error) {
	return accommodate(ctx, c.workshop, c.beside.With(build), c.raised, c.settled, eitherWay)
}

// conflictsWith returns what would make init refuse a build, whatever else may move.
func (c chooser) conflictsWith(ctx context.Context, build trial.Build) ([]conflict, error) {
	builds, err := c.setWith(ctx, build)
	if err != nil {
		return nil, err
	}
	return c.workshop.conflicts(ctx, builds)
}

// old returns nil if the present code does not run on the old build.
func (c chooser) old() *trial.Build {
	if indexOf(c.needed, c.dependency.Product) >= 0 {
		return nil
	}
	return &c.dependency.from
}

// ofClean keeps the new build, unless that is beyond the user's major version or needs what is held back.
func (c chooser) ofClean(ctx context.Context) (*trial.Build, error) {
	d := c.dependency
	conflicts, err := c.conflictsWith(ctx, d.to)
	if err != nil {
		return nil, err
	}
	o := c.outcomes[d.Product]
	switch {
	case len(conflicts) > 0:
		o.addNote(fmt.Sprintf("%s has to wait, as %s.", d.toName, conflicts[0].why))
	case d.hasHistory() && majorOf(d.to.Version) >= c.majorCap():
		o.addNote(fmt.Sprintf("%s shows nothing new either, but your constraints do not allow its major version.", d.toName))
	default:
		return &d.to, nil
	}
	if !d.hasHistory() {
		return c.old(), nil
	}
	return c.lastClean(ctx, c.releases(ctx, d.to.Version), c.old())
}

// maxTries bounds the releases of a culprit that are planned one by one, each of which may lead to a search.
const maxTries = 12

// ofCulprit tries the newest releases that lie outside every finding, as long as those lead to further findings.
func (c chooser) ofCulprit(ctx context.Context) (*trial.Build, error) {
	d := c.dependency
	o := c.outcomes[d.Product]
	releases := c.releases(ctx, nil)
	for try := range maxTries {
		v := nextCandidate(releases, o, d.to.Version, try == 0)
		if v == nil {
			break
		}
		clean, run, err := c.try(ctx, v)
		if clean || err != nil {
			return new(d.At(v)), err
		}
		releases = slices.DeleteFunc(releases, func(other *version.Version) bool { return !other.LessThan(v) })
		if err := c.learnFrom(ctx, v, run); err != nil {
			return nil, err
		}
	}
	return c.lastClean(ctx, slices.DeleteFunc(releases, o.covers), c.old())
}

// nextCandidate returns the newest release that is worth a plan: at first the very newest, or one beside a finding.
func nextCandidate(releases []*version.Version, o *outcome, raisedTo *version.Version, first bool) *version.Version {
	for i, v := range slices.Backward(releases) {
		atAnEnd := first && i == len(releases)-1 || slices.ContainsFunc(o.findings, func(f finding) bool {
			return f.placed && (isNamed(f.Report.Fixed, v) || isNamed(f.Report.LastGood, v))
		})
		// Half of a pair may well do without the other half.
		if atAnEnd && !o.covers(v) || len(o.partners) > 0 && v.Equal(raisedTo) {
			return v
		}
	}
	return nil
}

func isNamed(name *string, v *version.Version) bool { return name != nil && *name == v.String() }

// learnFrom says why a release is no way forward. One on the way to the new build gets findings of its own.
func (c chooser) learnFrom(ctx context.Context, v *version.Version, run probe.Run) error {
	d := c.dependency
	fresh := c.unaccounted(c.baseline.compare(run.Seen).fresh)
	// An old module's trouble with this release is no part of an upgrade that raises that module too.
	own := slices.DeleteFunc(slices.Clone(fresh), func(s symptom.Symptom) bool {
		holds := func(other dependency) bool { return other.holds(s) }
		return !s.Searchable() || slices.ContainsFunc(without(c.raised, d), holds)
	})
	if v.LessThan(d.to.Version) && len(own) > 0 {
		return c.search(ctx, d, run, own, own)
	}
	if len(fresh) > 0 {
		c.outcomes[d.Product].addDeadEnd(v.String(), symptom.Summary(fresh).Message, run.Narrow)
	}
	return nil
}

// lastClean returns the last of some releases that is clean, and else a fallback. It works down in growing steps
// from the newest that init would accept, as that is the likeliest.
func (c chooser) lastClean(
	ctx context.Context, releases []*version.Version, fallback *trial.Build,
) (*trial.Build, error) {
	releases, err := c.withoutRefusedEnd(ctx, releases)
	if err != nil {
		return nil, err
	}
	// The fallback comes before the releases, and what was given up comes after them.
	walk := bisect.Search{Len: len(releases) + 2, Start: len(releases) + 1}
	known := map[int]bisect.Verdict{0: bisect.Good, walk.Start: bisect.Bad}
	err = walk.Run(ctx, known, func(ctx context.Context, n int) (bisect.Verdict, error) {
		clean, _, err := c.try(ctx, releases[n-1])
		if clean {
			return bisect.Good, err
		}
		return bisect.Bad, err
	})
	if edge, _ := walk.Edges(known); edge.Good > 0 {
		return new(c.dependency.At(releases[edge.Good-1])), err
	}
	return fallback, err
}

// withoutRefusedEnd drops the releases from which on init would refuse the set. It plans none.
func (c chooser) withoutRefusedEnd(ctx context.Context, releases []*version.Version) (_ []*version.Version, err error) {
	isRefused := func(n int) bool {
		conflicts, fault := c.conflictsWith(ctx, c.dependency.At(releases[n]))
		err = cmp.Or(err, fault)
		return len(conflicts) > 0
	}
	if len(releases) == 0 || !isRefused(len(releases)-1) {
		return releases, err
	}
	end := sort.Search(len(releases)-1, isRefused)
	return releases[:end], err
}

func (c chooser) try(ctx context.Context, v *version.Version) (clean bool, _ probe.Run, _ error) {
	builds, err := c.setWith(ctx, c.dependency.At(v))
	if err != nil {
		return false, probe.Run{}, err
	}
	label := c.dependency.Name + " " + v.String()
	// A release on the way to the new build may be the start of a search, which takes a whole plan.
	if v.GreaterThan(c.dependency.to.Version) {
		if run, shown, err := c.shownNarrowly(ctx, label, builds); shown || err != nil {
			return false, run, err
		}
	}
	run, err := c.plan(ctx, label, builds)
	return err == nil && c.baseline.compare(run.Seen).isClean(), run, err
}

// releases lists those that may be recommended, oldest first: after the old one, within the user's major version,
// and before an end unless that is nil. If they cannot be listed, there is still the old build.
func (c chooser) releases(ctx context.Context, end *version.Version) []*version.Version {
	d := c.dependency
	offered, _ := d.Offered(ctx, c.boundsOf(d))
	return slices.DeleteFunc(offered, func(v *version.Version) bool {
		return !v.GreaterThan(d.from.Version) || majorOf(v) >= c.majorCap() || end != nil && !v.LessThan(end)
	})
}

// majorCap is the first major version that the user's ranges exclude, or that lies beyond the one they asked about.
func (c chooser) majorCap() int {
	d := c.dependency
	own := slices.DeleteFunc(d.requirements(), func(r workspace.Requirement) bool { return r.Module != "" })
	return min(subject.MajorCap(own, cmp.Or(d.present, d.from.Version)), majorOf(d.to.Version)+1)
}

func majorOf(v *version.Version) int { return v.Segments()[0] }
