package investigate

import (
	"context"
	"slices"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

// A Range is a finding, for a caller that chooses the version to use by itself.
type Range struct {
	Report   *report.Report
	Symptoms []symptom.Symptom
	// Good is the nearest release beyond it that is free of them, the newer if there are two, or nil.
	Good *version.Version
	// Stopped says why it has no answer, if it has none.
	Stopped error
	// First and Last are the oldest and the newest release that were seen to have them.
	First, Last *version.Version
}

// Covers reports whether a range accounts for a symptom of a release.
func (r Range) Covers(s symptom.Symptom, v *version.Version) bool {
	within := r.Stopped != nil || release.Compare(r.First, v) <= 0 && release.Compare(v, r.Last) <= 0
	return within && slices.ContainsFunc(r.Symptoms, s.Is)
}

// Ranges searches one subject for symptoms of a run that the ledger holds, and which are known to be that subject's.
func Ranges(ctx context.Context, s Setting, tested subject.Subject, start probe.Run, symptoms []symptom.Symptom,
	ledger *probe.Ledger,
) (ranges []Range, err error) {
	var questions []question
	for i, sought := range symptom.MatchersFor(start.Seen, symptoms...) {
		questions = append(questions, question{Matcher: sought, subject: tested, asked: true, accused: true, number: i})
	}
	s.rangesOnly = true
	searches, err := prepareSearches(ctx, s, start, ledger, questions)
	if err != nil {
		return nil, err
	}
	findings, err := settle(ctx, searches, ledger)
	for _, f := range findings {
		releases := f.lead().history.Releases
		r := Range{
			Report: findingReport(ctx, s, f), Symptoms: f.symptoms(), Stopped: f.lead().stopped,
			First: releases[f.older.Bad].Version, Last: releases[f.newer.Bad].Version,
		}
		if good := max(f.older.Good, f.newer.Good); good >= 0 && r.Stopped == nil {
			r.Good = releases[good].Version
		}
		ranges = append(ranges, r)
	}
	return ranges, err
}
