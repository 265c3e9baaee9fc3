package upgrade

import (
	"context"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// explain finds the dependency behind each new symptom. Once a culprit's symptoms are known it is put back
// to its old build, and the rest are planned again, so that one culprit does not hide another.
func (c *comparison) explain(ctx context.Context, now probe.Run) error {
	c.step(3, "finding the dependency and the releases behind each symptom")
	if err := c.raiseNeeded(ctx, now); err != nil {
		return err
	}
	rest := c.accepted()
	for len(rest) > 0 {
		doubt, err := c.walk(ctx, without(rest, c.needed...))
		if err != nil {
			return err
		}
		isUnjudged := func(d dependency) bool { return c.outcomes[d.Product].status == "" }
		culprits := slices.DeleteFunc(slices.Clone(rest), isUnjudged)
		rest = without(rest, culprits...)
		if len(without(culprits, c.needed...)) == 0 {
			c.close(rest, doubt)
			break
		}
		// What cannot be raised without a culprit has been seen as far as it can be.
		for _, d := range rest {
			moved, _, err := c.raise(ctx, c.floor, d)
			if err != nil {
				return err
			}
			if len(without(moved, culprits...)) < len(moved) {
				c.close([]dependency{d}, doubt)
				rest = without(rest, d)
			}
		}
	}
	return nil
}

// raise returns a set with some dependencies raised and with whatever their modules then require, and all that moved.
func (c *comparison) raise(
	ctx context.Context, base trial.Builds, raised ...dependency,
) (moved []dependency, builds trial.Builds, err error) {
	builds, err = accommodate(ctx, c.workshop, raising(base, raised...), c.raised, productsOf(raised), upward)
	return movedIn(base, builds, c.raised), builds, err
}

// with plans such a set.
func (c *comparison) with(ctx context.Context, base trial.Builds, raised ...dependency) (probe.Run, error) {
	moved, builds, err := c.raise(ctx, base, raised...)
	if err != nil {
		return probe.Run{}, err
	}
	label := "the old versions"
	if len(moved) > 0 {
		label = namesOf(moved)
	}
	return c.plan(ctx, label, builds)
}

// raiseNeeded raises on the floor the dependencies without which the present code fails.
func (c *comparison) raiseNeeded(ctx context.Context, now probe.Run) error {
	for {
		old, err := c.plan(ctx, "the old versions", c.floor)
		if err != nil {
			return err
		}
		rest := without(c.accepted(), c.needed...)
		fault, why, stuck := faultOf(old.Seen, now.Seen)
		if !stuck || len(rest) == 0 {
			return nil
		}
		cure, _, err := c.raise(ctx, c.floor)
		if err == nil && len(cure) == 0 {
			cure, err = c.blame(ctx, c.floor, rest, fault.Symptom, func(seen symptom.Observation) bisect.Verdict {
				if seen.Inconclusive != nil || fault.Message != "" && fault.Judge(seen).Is == bisect.Bad {
					return bisect.Good
				}
				return bisect.Bad
			})
		}
		if err != nil {
			return err
		}
		if cure, c.floor, err = c.raise(ctx, c.floor, cure...); err != nil {
			return err
		}
		for _, d := range cure {
			c.outcomes[d.Product].addReason(why)
		}
		c.needed = append(c.needed, cure...)
	}
}

// maxOmissions bounds how often code is left out in order to see behind an error.
const maxOmissions = 8

// walk plans some dependencies raised together, and charges each new symptom to one of them. It leaves out of the
// code what an error points at, and goes on. It returns why the last plan may still hide something, or "".
func (c *comparison) walk(ctx context.Context, raised []dependency) (doubt string, err error) {
	floor := c.floor
	against := c.baseline
	for round := 0; ; round++ {
		target, err := c.with(ctx, floor, raised...)
		if err != nil {
			return "", err
		}
		found := against.compare(target.Seen)
		if err := c.charge(ctx, floor, raised, target, found); err != nil {
			return "", err
		}
		if len(target.Seen.Failures) == 0 {
			c.markWalked(slices.Concat(raised, c.needed))
			if len(c.needed) > 0 && len(found.unknown) > 0 {
				return "", nil // each of those has an owner now, whose status says so
			}
			return found.doubt, nil
		}
		edited, gone := c.workshop.leaveOut(floor, errorsIn(target.Seen))
		if edited == nil || round == maxOmissions || round == 0 && len(found.fresh) == 0 {
			return found.doubt, nil
		}
		old, err := c.plan(ctx, "the old versions, without the code that fails", edited)
		if err != nil {
			return "", err
		}
		floor = edited
		against = against.withCode(old.Seen, gone)
	}
}

func errorsIn(seen symptom.Observation) []symptom.Symptom {
	return slices.DeleteFunc(slices.Clone(seen.Failures), func(s symptom.Symptom) bool { return s.Kind != failure.Error })
}

func (c *comparison) markWalked(all []dependency) {
	for _, d := range all {
		c.outcomes[d.Product].walked = true
	}
}

// A suspicion is some symptoms with the dependencies that bring them, and the plan that shows so.
type suspicion struct {
	owners []dependency
	// moved are all that are raised in run: the owners, and those that must go with them.
	moved    []dependency
	run      probe.Run
	symptoms []symptom.Symptom
}

// charge finds the owner of each new symptom that no finding accounts for, and searches its releases.
func (c *comparison) charge(
	ctx context.Context, floor trial.Builds, raised []dependency, target probe.Run, found news,
) error {
	var all []*suspicion
	for _, m := range symptom.MatchersFor(target.Seen, c.unaccounted(slices.Concat(found.fresh, found.unknown))...) {
		explains := func(s *suspicion) bool { return len(s.moved) == 1 && m.Judge(s.run.Seen).Is == bisect.Bad }
		i := slices.IndexFunc(all, explains)
		if i < 0 {
			s, err := c.suspect(ctx, floor, raised, m)
			if err != nil {
				return err
			}
			if s == nil {
				continue
			}
			i = slices.IndexFunc(all, func(other *suspicion) bool {
				return slices.Equal(productsOf(other.owners), productsOf(s.owners)) &&
					other.run.Builds.Key() == s.run.Builds.Key()
			})
			if i < 0 {
				i = len(all)
				all = append(all, s)
			}
		}
		all[i].symptoms = append(all[i].symptoms, m.Symptom)
	}
	for _, s := range all {
		for _, d := range s.owners {
			// What it cannot be raised without was never seen apart from it, so is not known to have a part in this.
			inseparable, _, err := c.raise(ctx, floor, d)
			if err != nil {
				return err
			}
			c.outcomes[d.Product].addPartners(without(s.moved, append(inseparable, d)...))
			if err := c.search(ctx, d, s.run, s.symptoms, found.fresh); err != nil {
				return err
			}
		}
	}
	return nil
}

// unaccounted returns the symptoms that no finding has.
func (c *comparison) unaccounted(symptoms []symptom.Symptom) []symptom.Symptom {
	return slices.DeleteFunc(slices.Clone(symptoms), func(s symptom.Symptom) bool {
		for _, o := range c.outcomes {
			if slices.ContainsFunc(o.findings, func(f finding) bool { return slices.ContainsFunc(f.Symptoms, s.Is) }) {
				return true
			}
		}
		return false
	})
}
