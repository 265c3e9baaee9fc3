package upgrade

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/engine/investigate"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
)

// An outcome is what has been learned of one dependency. Its status is "" until it is judged.
type outcome struct {
	status      report.Status
	reason      string
	partners    []dependency
	findings    []investigate.Range
	notes       []string
	recommended *version.Version
	// heldBack is set for a culprit that the other dependencies were not planned with.
	heldBack bool
}

// close judges a dependency that has been planned in its new version without a new symptom.
// One of a pair is in that plan too, and keeps its status.
func (o *outcome) close(d dependency, doubt string) {
	switch {
	case o.status != "" && doubt == "":
		o.recommended = d.to
		o.heldBack = false
	case o.status != "":
	case doubt == "":
		o.status = report.Clean
		o.recommended = d.to
	default:
		o.status = report.Untestable
		o.reason = doubt
	}
}

// add keeps the ranges that some release was seen to be outside of.
func (o *outcome) add(ranges []investigate.Range) {
	for _, r := range ranges {
		if r.Good != nil {
			o.findings = append(o.findings, r)
		}
	}
}

// maxSearches bounds the searches of one dependency, each of which may find several ranges.
const maxSearches = 12

// explore searches a culprit's releases, with its partners raised. A symptom can hide another,
// so each release on the way that shows something unaccounted for starts a further search.
func (c *comparison) explore(ctx context.Context, d dependency, partners []dependency) error {
	o := c.outcomes[d.Product]
	o.partners = append(o.partners, partners...)
	o.heldBack = true
	before, err := c.with(ctx, c.baseline.Builds, partners...)
	if err != nil {
		return err
	}
	h, err := d.History(ctx, d.to, c.boundsOf(d))
	if err != nil { // the culprit is known all the same
		run, _ := c.planned(raising(before.Builds, d))
		fresh, _ := newSymptoms(before.Seen, run.Seen)
		o.status = report.Regressed
		o.recommended = d.from
		o.reason = fmt.Sprintf("Its releases could not be searched (%v).", err)
		if len(fresh) > 0 { // there are none if a partner alone fails before they could show
			o.reason += " It brings: " + symptom.Summary(fresh).Message
		}
		return ctx.Err()
	}

	var found []investigate.Range
	for range maxSearches {
		run, symptoms := c.unaccounted(h, d, before, found)
		if len(symptoms) == 0 {
			break
		}
		ranges, err := c.rangesOf(ctx, d, run, symptoms)
		for _, r := range ranges {
			if len(partners) > 0 {
				r.Report.Notes = append(r.Report.Notes, "That is with "+namesOf(partners)+".")
			}
		}
		found = append(found, ranges...)
		o.add(ranges)
		if err != nil {
			return err
		}
	}
	if i := slices.IndexFunc(found, func(r investigate.Range) bool { return r.Stopped != nil }); i >= 0 {
		o.reason = "Its search stopped: " + found[i].Stopped.Error() + "."
		// A source that is down leaves the plans of the two sides as they are.
		unreached, is := errors.AsType[*investigate.UnreachedError](found[i].Stopped)
		if is && unreached.Cause == trial.NotFetched {
			o.reason += " It brings: " + symptom.Summary(found[i].Symptoms).Message
		} else if len(o.findings) == 0 {
			o.status = report.Untestable
			return nil
		}
	}
	o.status = report.Regressed
	o.recommended = c.newestClean(h, before)
	o.notes = append(o.notes, c.milderLater(h, before, o.findings)...)
	return nil
}

func (c *comparison) boundsOf(d dependency) subject.Bounds {
	return subject.Bounds{Good: d.from, Prerelease: c.Spec.Bounds.Prerelease}
}

func (c *comparison) rangesOf(
	ctx context.Context, d dependency, start probe.Run, symptoms []symptom.Symptom,
) ([]investigate.Range, error) {
	verdict := symptom.MatchersFor(start.Seen, symptoms[0])[0].Judge(start.Seen)
	c.Journal.Say("Searching %s for: %s", d.Name, c.Journal.Reason(verdict))
	request := c.Spec.Request
	request.Bounds = c.boundsOf(d)
	bounded, err := c.Spec.Asking(request)
	if err != nil {
		return nil, err
	}
	ranges, err := investigate.Ranges(ctx, c.Asking(bounded), d.Subject, start, symptoms, c.ledger)
	for _, r := range ranges {
		c.worldChanged = c.worldChanged || r.Report.WorldChanged
	}
	return ranges, err
}

// runsOf yields the releases of a history that have run beside a set of builds, newest first.
func (c *comparison) runsOf(h subject.History, beside probe.Run) iter.Seq2[*version.Version, probe.Run] {
	return func(yield func(*version.Version, probe.Run) bool) {
		for _, r := range slices.Backward(h.Releases) {
			if run, ran := c.planned(beside.Builds.With(h.Subject.At(r.Version))); ran && !yield(r.Version, run) {
				return
			}
		}
	}
}

// unaccounted returns the newest release of the upgrade with new symptoms that no range covers, and those symptoms.
func (c *comparison) unaccounted(
	h subject.History, d dependency, before probe.Run, found []investigate.Range,
) (probe.Run, []symptom.Symptom) {
	for v, run := range c.runsOf(h, before) {
		if release.Compare(v, d.to)*release.Compare(d.from, d.to) < 0 || v.Equal(d.from) {
			continue // beyond the upgrade, where only a fix matters
		}
		fresh, _ := newSymptoms(before.Seen, run.Seen)
		fresh = slices.DeleteFunc(fresh, func(s symptom.Symptom) bool {
			return !s.Searchable() && !v.Equal(d.to) ||
				slices.ContainsFunc(found, func(r investigate.Range) bool { return r.Covers(s, v) })
		})
		if len(fresh) > 0 {
			return run, fresh
		}
	}
	return probe.Run{}, nil
}

// newestClean returns the newest release that ran with no new symptom, which is at worst the old one.
func (c *comparison) newestClean(h subject.History, before probe.Run) *version.Version {
	for v, run := range c.runsOf(h, before) {
		compared := symptom.CompareWhole(before.Seen, run.Seen)
		if len(compared.New)+len(compared.Unknown) == 0 && run.Seen.Verdict().Is != bisect.Untestable {
			return v
		}
	}
	return before.Builds.Of(h.Subject.Product).Version
}

// milderLater names each release that ends a replacement, and updates the same resource in place instead.
func (c *comparison) milderLater(h subject.History, before probe.Run, findings []investigate.Range) (notes []string) {
	for _, f := range findings {
		for v, run := range c.runsOf(h, before) {
			if f.Report.Fixed == nil || *f.Report.Fixed != v.String() {
				continue
			}
			fresh, _ := newSymptoms(before.Seen, run.Seen)
			for _, later := range symptom.ChangesOf(fresh) {
				replaced := slices.ContainsFunc(symptom.ChangesOf(f.Symptoms), func(earlier symptom.Change) bool {
					return earlier.Address == later.Address && earlier.Action == runner.Replace
				})
				if replaced && later.Action == runner.Update {
					notes = append(notes, fmt.Sprintf(
						"%s only updates %s in place, which %s replaces. If that update is "+
							"acceptable, it is a way forward.", v, later.Address, *f.Report.LastBad))
					break
				}
			}
		}
	}
	return notes
}
