package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/engine/investigate"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A finding is some symptoms of one dependency, and the releases that have them as far as those are known.
type finding struct {
	investigate.Range
	// placed is set if the range has a release beside it that lacks them. Otherwise only its symptoms count.
	placed bool
	// behindError is set if they show only without some of the code.
	behindError bool
}

// search finds the releases of a dependency that have some symptoms of a run. certain are those symptoms that the
// old side is known to lack. Any other is the dependency's only if one of its releases is seen to lack it.
func (c *comparison) search(
	ctx context.Context, d dependency, start probe.Run, symptoms, certain []symptom.Symptom,
) error {
	o := c.outcomes[d.Product]
	ranges, err := c.rangesOf(ctx, d, start, symptoms)
	for _, r := range ranges {
		f := finding{Range: r, placed: r.Good != nil, behindError: start.Builds.Of(code).Name != ""}
		isCertain := func(s symptom.Symptom) bool { return slices.ContainsFunc(certain, s.Is) }
		unreached, stoppedAtSource := errors.AsType[*investigate.UnreachedError](r.Stopped)
		// A source that is down leaves the plans of the two sides as they are.
		stands := r.Stopped == nil || stoppedAtSource && unreached.Cause == trial.NotFetched
		if r.Stopped != nil {
			o.addReason("Its search stopped: " + r.Stopped.Error())
		}
		switch {
		case f.placed || stands && slices.ContainsFunc(r.Symptoms, isCertain):
			o.findings = append(o.findings, f)
			o.status = report.Regressed
		case o.status == report.Regressed:
		case stands:
			o.status = report.Untestable
			o.addReason("Nothing shows whether this is new: " + symptom.Summary(r.Symptoms).Message)
		default:
			o.status = report.Untestable
		}
	}
	return err
}

// rangesOf gives every symptom a range. One that cannot be searched for has neither a report nor a good release.
func (c *comparison) rangesOf(
	ctx context.Context, d dependency, start probe.Run, symptoms []symptom.Symptom,
) (ranges []investigate.Range, err error) {
	searchable := slices.DeleteFunc(slices.Clone(symptoms), func(s symptom.Symptom) bool { return !s.Searchable() })
	if d.hasHistory() && len(searchable) > 0 {
		ranges, err = c.searchReleases(ctx, d, start, searchable)
	}
	rest := slices.DeleteFunc(slices.Clone(symptoms), func(s symptom.Symptom) bool {
		return slices.ContainsFunc(ranges, func(r investigate.Range) bool { return slices.ContainsFunc(r.Symptoms, s.Is) })
	})
	changes := slices.DeleteFunc(slices.Clone(rest), func(s symptom.Symptom) bool { return s.Kind != failure.Diff })
	for _, s := range rest {
		if s.Kind != failure.Diff {
			ranges = append(ranges, investigate.Range{Symptoms: []symptom.Symptom{s}})
		}
	}
	if len(changes) > 0 {
		ranges = append(ranges, investigate.Range{Symptoms: changes})
	}
	return ranges, err
}

func (c *comparison) searchReleases(
	ctx context.Context, d dependency, start probe.Run, symptoms []symptom.Symptom,
) ([]investigate.Range, error) {
	request := c.Spec.Request
	request.Bounds = c.boundsOf(d)
	bounded, err := c.Spec.Asking(request)
	if err != nil {
		return nil, err
	}
	if _, err := d.History(ctx, start.Builds.Of(d.Product).Version, request.Bounds); err != nil {
		c.outcomes[d.Product].addReason(fmt.Sprint("Its releases could not be searched: ", err))
		return nil, ctx.Err() // the culprit is known all the same
	}
	if err := c.confirm(ctx, d, start, symptoms); err != nil {
		return nil, err
	}
	verdict := symptom.MatchersFor(start.Seen, symptoms[0])[0].Judge(start.Seen)
	c.Journal.Say("After %s, searching %s for: %s",
		words.Count(c.workshop.plans(), "plan"), d.Name, c.Journal.Reason(verdict))
	s := c.Asking(bounded)
	s.Prober.Lab = searching{c.workshop, c.raised, d.Product}
	ranges, err := investigate.Ranges(ctx, s, d.Subject, start, symptoms, c.ledger)
	c.siblings.tell(d, ranges)
	for _, r := range ranges {
		c.worldChanged = c.worldChanged || r.Report.WorldChanged
	}
	return ranges, err
}

func (c *comparison) boundsOf(d dependency) subject.Bounds {
	return subject.Bounds{Good: d.from.Version, Prerelease: c.Spec.Bounds.Prerelease}
}

// searching is the lab of a search through one dependency's releases. Where init would refuse
// a release beside the others, those move with it.
type searching struct {
	workshop
	raised  []dependency
	subject trial.Product
}

// Run implements trial.Runner.
func (s searching) Run(ctx context.Context, t trial.Trial) (_ trial.Result, err error) {
	t.Builds, err = accommodate(ctx, s.workshop, t.Builds, s.raised, []trial.Product{s.subject}, eitherWay)
	if err != nil {
		return trial.Result{}, err
	}
	return s.workshop.Run(ctx, t)
}
