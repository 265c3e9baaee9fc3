package investigate

import (
	"cmp"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// maxFindings is the main finding and those in `also`.
const maxFindings = 6

// A span is the answer of one search. Its edges are zero if it has no range.
type span struct {
	subject      trial.Product
	outcome      report.Outcome
	worldChanged bool
	// outage is set if an API was in trouble, which leaves no range either.
	outage       bool
	older, newer bisect.Edge
}

// A finding is the symptoms that have one subject and one range.
type finding struct {
	span
	searches []*symptomSearch
	// pin is the constraint to advise, if there is one, and onPin what its release did in the control.
	pin   *subject.Pin
	onPin symptom.Observation
}

func (f finding) lead() *symptomSearch { return f.searches[0] }

// isAside reports whether the finding only follows from another. A release without it fails all the same.
func (f finding) isAside() bool { return f.lead().IsConsequence() && !f.lead().MatchesRule }

func (q *symptomSearch) span() span {
	s := span{subject: q.subject.Product, outcome: report.Found, worldChanged: q.worldChanged(), outage: q.metOutageOfAPI()}
	switch {
	case q.stopped != nil:
		s.outcome = report.Stopped
	case !hasRange(q.question, q.search.Evidence()) && !q.standsAlone():
		s.outcome = report.Everywhere
	}
	if s.outcome != report.Everywhere && !s.worldChanged && !s.outage {
		s.older, s.newer = q.search.Walk.Edges(q.search.Known())
	}
	return s
}

// hasRange reports whether a symptom is some releases' doing: it accuses the subject, or a release lacks it.
// Releases word a refused login each in their own way, so another error in the place of one shows nothing.
// Nor does any other failure where the symptom points at another subject.
func hasRange(q question, e search.Evidence) bool {
	ordinary := q.Kind == failure.Error || q.Kind == failure.Timeout
	for _, t := range e.Tallies {
		replaced := t.Is == bisect.Different && (!ordinary || t.Cause == trial.Crashed)
		if t.Is == bisect.Good || replaced && !q.forced {
			return true
		}
	}
	return q.accused
}

// findingsOf groups the searches that have begun, the main finding first.
func findingsOf(searches []*symptomSearch) (findings []finding) {
	for _, q := range searches {
		if !q.begun || q.superseded() {
			continue
		}
		s := q.span()
		if i := slices.IndexFunc(findings, func(f finding) bool { return f.span == s }); i >= 0 {
			findings[i].searches = append(findings[i].searches, q)
		} else {
			findings = append(findings, finding{span: s, searches: []*symptomSearch{q}})
		}
	}
	slices.SortStableFunc(findings, byImportance)
	return findings[:min(len(findings), maxFindings)]
}

// byImportance puts first the finding asked for, else a crash, else one that some release lacks, and last
// one that only follows from another.
func byImportance(a, b finding) int {
	lacking := func(f finding) bool { return f.outcome == report.Found && max(f.older.Good, f.newer.Good) >= 0 }
	return cmp.Or(
		trueFirst(a.lead().asked, b.lead().asked),
		trueFirst(a.lead().Kind == failure.Crash, b.lead().Kind == failure.Crash),
		trueFirst(!a.isAside(), !b.isAside()),
		trueFirst(lacking(a), lacking(b)),
		trueFirst(a.outcome == report.Found, b.outcome == report.Found),
		trueFirst(a.outcome == report.Stopped, b.outcome == report.Stopped),
	)
}
