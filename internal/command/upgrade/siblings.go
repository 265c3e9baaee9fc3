package upgrade

import (
	"context"
	"slices"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/engine/investigate"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// siblings is what the roots of one repository tell each other. A root that is alone has the zero value.
type siblings struct {
	// ranges are those that were found, by the origin of their dependency.
	ranges map[string][]investigate.Range
	// ceilings hold the newest release that all the users of a place can have. With nil, each keeps its old build.
	ceilings map[place]*version.Version
}

func newSiblings() siblings {
	return siblings{ranges: map[string][]investigate.Range{}, ceilings: map[place]*version.Version{}}
}

// origin is equal for a dependency in all the roots that have it.
func (d dependency) origin() string {
	if len(d.calls) > 0 {
		return d.calls[0].Origin()
	}
	return d.ID
}

func (s siblings) tell(d dependency, found []investigate.Range) {
	if s.ranges != nil {
		s.ranges[d.origin()] = append(s.ranges[d.origin()], found...)
	}
}

// edgesFor returns the releases on each side of each end of the range in which another root has such symptoms.
func (s siblings) edgesFor(d dependency, at *version.Version, symptoms []symptom.Symptom) (good, bad []*version.Version) {
	for _, r := range s.ranges[d.origin()] {
		alike := func(own symptom.Symptom) bool {
			// A change is known by its address, which roots need not share.
			return slices.ContainsFunc(r.Symptoms, own.Is) || own.Kind == failure.Diff && r.Symptoms[0].Kind == failure.Diff
		}
		if r.Good == nil || at.LessThan(r.First) || at.GreaterThan(r.Last) || !slices.ContainsFunc(symptoms, alike) {
			continue
		}
		return d.afterOld(r.Report.LastGood, r.Report.Fixed), d.afterOld(r.Report.Introduced, r.Report.LastBad)
	}
	return nil, nil
}

// afterOld returns those of some names, which may be nil, that are releases after the old one.
func (d dependency) afterOld(names ...*string) (releases []*version.Version) {
	for _, name := range names {
		if name == nil {
			continue
		}
		if v, err := version.NewVersion(*name); err == nil && v.GreaterThan(d.from.Version) {
			releases = append(releases, v)
		}
	}
	return releases
}

// confirm plans the ends of a range that another root has found. If they hold here, the search has nothing to try.
// If not, it goes on from what they showed.
func (c *comparison) confirm(ctx context.Context, d dependency, start probe.Run, symptoms []symptom.Symptom) error {
	edges, bad := c.siblings.edgesFor(d, start.Builds.Of(d.Product).Version, symptoms)
	if !c.Narrows() { // else the search finds those with fewer requests
		edges = append(edges, bad...)
	}
	for _, v := range edges {
		builds, err := accommodate(ctx, c.workshop, start.Builds.With(d.At(v)), c.raised,
			[]trial.Product{d.Product}, eitherWay)
		if err != nil {
			return err
		}
		if _, err := c.plan(ctx, d.Name+" "+v.String()+", to confirm another root's finding", builds); err != nil {
			return err
		}
	}
	return nil
}
