package upgrade

import (
	"context"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// suspect finds which of the raised dependencies bring a symptom. It returns nil if the floor has the symptom
// with no dependency raised on it, so that none can be behind it.
func (c *comparison) suspect(
	ctx context.Context, floor trial.Builds, raised []dependency, m symptom.Matcher,
) (*suspicion, error) {
	shows := func(seen symptom.Observation) bisect.Verdict { return m.Judge(seen).Is }
	old, err := c.with(ctx, floor)
	if err != nil {
		return nil, err
	}
	if shows(old.Seen) == bisect.Bad {
		if len(c.needed) == 0 {
			return nil, nil
		}
		return &suspicion{owners: c.likeliest(m.Symptom, c.needed), run: old}, nil
	}
	culprits, err := c.blame(ctx, floor, raised, m.Symptom, shows)
	if err != nil {
		return nil, err
	}
	s := &suspicion{}
	if s.moved, _, err = c.raise(ctx, floor, culprits...); err != nil {
		return nil, err
	}
	// Some of them may have moved only to meet a module's requirements, or to get past an error in it.
	for _, d := range s.moved {
		others, _, err := c.raise(ctx, floor, without(s.moved, d)...)
		if err != nil {
			return nil, err
		}
		if len(others) == len(s.moved) {
			continue
		}
		run, err := c.with(ctx, floor, others...)
		if err != nil {
			return nil, err
		}
		switch shows(run.Seen) {
		case bisect.Bad:
			s.moved = others
		case bisect.Good:
			s.owners = append(s.owners, d)
		}
	}
	if len(s.owners) == 0 {
		s.owners = c.likeliest(m.Symptom, s.moved)
	}
	s.run, err = c.with(ctx, floor, s.moved...)
	return s, err
}

// likeliest returns the one dependency that a symptom points at, or else the first, as a list of one.
func (c *comparison) likeliest(s symptom.Symptom, candidates []dependency) []dependency {
	return slices.Concat(c.pointedAt(s, candidates), candidates)[:1]
}

// pointedAt returns the candidates that a symptom points at: the module that holds its resource, then its provider.
// A crash is in the program that crashed, wherever the resource is.
func (c *comparison) pointedAt(s symptom.Symptom, candidates []dependency) []dependency {
	holding := slices.DeleteFunc(slices.Clone(candidates), func(d dependency) bool { return !d.holds(s) })
	var named []dependency
	for _, pointed := range c.Subjects.PointedAt(s.Failure) {
		if i := indexOf(candidates, pointed.Product); i >= 0 {
			named = append(named, candidates[i])
		}
	}
	if s.Kind == failure.Crash {
		return slices.Concat(named, holding)
	}
	return slices.Concat(holding, named)
}

// A test says whether a run has what is being traced to a dependency.
type test func(symptom.Observation) bisect.Verdict

// blame returns the fewest of the candidates that, raised on base, make a test bad. All of them together do, and none
// does not. Those that the symptom points at are tried alone first. Otherwise it takes about log n plans for each.
func (c *comparison) blame(
	ctx context.Context, base trial.Builds, candidates []dependency, s symptom.Symptom, shows test,
) ([]dependency, error) {
	suspects := c.pointedAt(s, candidates)
	for _, suspect := range suspects[:min(len(suspects), 2)] {
		run, err := c.with(ctx, base, suspect)
		if err != nil || shows(run.Seen) == bisect.Bad {
			return []dependency{suspect}, err
		}
	}
	var culprits []dependency
	for len(candidates) > 0 {
		// The shortest prefix that fails ends in a culprit, and any partner comes before it.
		walk := bisect.Search{Len: len(candidates) + 1, Start: len(candidates), Halve: true}
		known := map[int]bisect.Verdict{0: bisect.Good}
		err := walk.Run(ctx, known, func(ctx context.Context, n int) (bisect.Verdict, error) {
			run, err := c.with(ctx, base, slices.Concat(culprits, candidates[:n])...)
			if shows(run.Seen) == bisect.Bad {
				return bisect.Bad, err
			}
			return bisect.Good, err
		})
		if err != nil {
			return nil, err
		}
		shortest, _ := walk.Edges(known)
		culprits = append(culprits, candidates[shortest.Bad-1])
		candidates = candidates[:shortest.Bad-1]
		run, err := c.with(ctx, base, culprits...)
		if err != nil || shows(run.Seen) == bisect.Bad {
			return culprits, err
		}
	}
	return nil, fmt.Errorf("the plans of %s contradict each other: if the failure is intermittent, add --repeat 10",
		namesOf(culprits))
}
