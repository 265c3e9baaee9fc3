package investigate

import (
	"context"
	"path/filepath"
	"time"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/publish"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// newReport fills in what every answer has. tested may be the zero Subject, if none is known.
func newReport(s Setting, outcome report.Outcome, builds trial.Builds, tested subject.Subject) *report.Report {
	r := &report.Report{
		FormatVersion: report.FormatVersion, Outcome: outcome, Command: s.Spec.Command.Name(),
		Fenced: s.Spec.Command.Fenced(), Providers: map[string]string{},
		CLI: s.Info.CLI, Tofu: s.Subjects.CLI.ID == report.OpenTofu, Platform: s.Info.Platform, Tool: s.Info.Tool,
		Invocation: publish.CommandLine(s.Journal, s.Info.Args), Seconds: publish.Seconds(time.Since(s.Info.Began)),
	}
	if m := s.Spec.Origin.Recorded; m != nil {
		r.Replayed = true
		r.Recording = &report.Recording{File: s.Journal.Mask(filepath.Base(s.Spec.Origin.Path)), Reduced: m.Reduced}
	}
	if pasted := s.Spec.Pasted().Failure; pasted != nil {
		r.Expected = publish.Failure(s.Journal, *pasted)
	}
	if tested.ID != "" {
		r.Subject = tested.ID
		r.LocalName = tested.LocalName
		r.Repository = tested.Repository()
		r.Start = builds.Of(tested.Product).String()
	}
	for _, p := range s.Subjects.Providers {
		if p.Withdrawn() {
			r.Withdrawn = append(r.Withdrawn, report.Release{Subject: p.ID, Version: p.Pinned.String()})
		}
	}
	for _, build := range builds {
		if build.Product.IsProvider() && build.Product.String() != r.Subject {
			r.Providers[build.Product.String()] = build.String()
		}
	}
	return r
}

// withNotes puts the run's notes before the report's own, and brings its time up to date.
func withNotes(s Setting, r *report.Report) *report.Report {
	r.Notes = append(s.Journal.Notes(), r.Notes...)
	r.Seconds = publish.Seconds(time.Since(s.Info.Began))
	return r
}

// WithLeftovers puts into a report, which may be nil, what real applies may have left behind.
func WithLeftovers(ctx context.Context, s Setting, r *report.Report, left error) *report.Report {
	if r == nil {
		r = withNotes(s, newReport(s, endedEarly(ctx), nil, subject.Subject{}))
	}
	r.Outcome = endedEarly(ctx)
	r.LeftBehind = s.Journal.Mask(left.Error())
	return r
}

// startReport is the answer when a failure showed, and no search began.
func startReport(s Setting, outcome report.Outcome, start probe.Run, q question) *report.Report {
	r := newReport(s, outcome, start.Builds, q.subject)
	r.Failure = publish.Failure(s.Journal, q.Failure)
	r.InPlan = s.Spec.Command.Applies() && start.Seen.Phase == trial.Planning
	once := search.Tally{Verdict: q.Judge(start.Seen), Runs: 1, Took: start.Took}
	r.Probes = []report.Probe{probeReport(s, r.Start, once)}
	if start.Seen.Phase == trial.Scripting {
		r.ScriptOutput = s.Journal.Mask(start.Seen.Printed)
	}
	return r
}

// stoppedAtStart reports what is known after an error while reproducing, or returns nil if nothing is.
func stoppedAtStart(ctx context.Context, s Setting, tried Reproduction) *report.Report {
	var builds trial.Builds
	if n := len(tried.Tried); n > 0 {
		last := tried.Tried[n-1]
		builds = last.Builds
		// What a real apply has left behind is easier to find with the failure that caused it.
		if questions, _ := questionsOf(s.Spec, s.Subjects, last); len(questions) > 0 &&
			last.Seen.Phase != trial.Planning && s.Spec.Command.Writes() {
			return withNotes(s, startReport(s, endedEarly(ctx), last, questions[0]))
		}
	}
	if ctx.Err() == nil {
		return nil
	}
	return withNotes(s, newReport(s, report.Interrupted, builds, subject.Subject{}))
}

func probeReport(s Setting, name string, t search.Tally) report.Probe {
	return report.Probe{
		Version: name, Verdict: t.Is, Cause: t.Cause, Reason: s.Journal.Reason(t.Verdict),
		Fenced: s.Spec.Command.Fenced(), Seconds: publish.Seconds(t.Took), Runs: t.Runs,
		DiffersIn: s.Journal.Mask(t.DiffersIn),
	}
}

// findingsReport is the answer of the searches, finished or not.
func findingsReport(ctx context.Context, s Setting, findings []finding, searches []*symptomSearch) *report.Report {
	r := findingReport(ctx, s, findings[0])
	reported := len(findings[0].searches)
	for _, f := range findings[1:] {
		also := findingReport(ctx, s, f)
		if f.outcome == report.Stopped && ctx.Err() == nil {
			also.Notes = append(also.Notes, s.Journal.Mask("Its search stopped: "+f.lead().stopped.Error()+"."))
		}
		if findings[0].lead().forced && r.Outcome == report.Everywhere && also.Outcome == report.Found {
			r.Next = []string{"See the finding on " + f.lead().subject.Name + ", whose releases do make a difference."}
		}
		r.Also = append(r.Also, also)
		reported = reported + len(f.searches)
	}
	if left := len(searches) - reported; left > 0 && findings[0].outcome != report.Stopped {
		r.Notes = append(r.Notes, notSearchedNote(left))
	}
	return r
}

func findingReport(ctx context.Context, s Setting, f finding) *report.Report {
	q := f.lead()
	outcome := f.outcome
	if outcome == report.Stopped && !f.worldChanged {
		outcome = endedEarly(ctx)
	}
	c := q.history
	e := q.search.Evidence()
	r := startReport(s, outcome, c.start, q.question)
	r.Releases = c.Names()
	r.Probes = nil
	r.WorldChanged = f.worldChanged
	for i, key := range c.keys {
		if e.Settled(key) != "" {
			r.Probes = append(r.Probes, probeReport(s, c.Name(i), e.Tallies[key]))
		}
	}
	r.Exhaustive = len(r.Probes) == len(r.Releases) && !q.missedABuild()
	if changes := symptom.ChangesOf(f.symptoms()); len(changes) > 0 {
		r.Failure = publish.Failure(s.Journal, symptom.FailureOf(changes))
		r.Changes = publish.Changes(s.Journal, changes)
	}
	if e.Intermittent && e.Hits > 0 && !f.worldChanged {
		r.Intermittent = &report.Intermittent{
			Failures: e.Hits, Runs: e.Hits + e.Misses, Rate: float64(e.Hits) / float64(e.Hits+e.Misses),
			Repeats: e.Repeats, FalseGood: search.FalseGood(e.Hits, e.Misses, e.Repeats), DataRace: q.DataRace(),
		}
	}
	if !f.worldChanged {
		r.RequestChanges = q.requestChanges(s)
	}
	switch {
	case f.outcome == report.Everywhere && len(r.RequestChanges) > 0:
		r.Next = stepsAfterOtherRequest(r.RequestChanges)
	case f.outcome == report.Everywhere:
		r.Cleared = cleared(r.Probes, c.Bounded())
		r.Next = stepsWithoutRange(s.Spec, q.noRange(r.Probes))
	case q.reworded():
		r.Outcome = report.Unsearchable
		r.Next = []string{rewordedStep}
	case !f.worldChanged && !f.outage:
		r.Introduced, r.Before, r.LastGood = c.end(f.older, -1)
		r.LastBad, r.After, r.Fixed = c.end(f.newer, +1)
		r.MajorChange = f.isMajorChange()
	}
	if r.RestsOnOtherReplies() && (r.Outcome == report.Found || r.Outcome == report.Everywhere) {
		r.Outcome = report.NotTested
		r.MajorChange = false
		r.Next = stepsAfterOtherRequest(r.RequestChanges)
	}
	if f.pin != nil {
		selected := c.Releases[f.pin.Selects].Version
		r.Pin = &f.pin.Constraint
		r.PinRelease = selected.String()
		r.PinTag = c.Subject.Tag(selected)
		r.PinFiles = publish.PinFiles(subject.ToEdit(c.requirements(), selected), selected)
	}
	for _, note := range f.notes() {
		r.Notes = append(r.Notes, s.Journal.Mask(note))
	}
	return r
}

func (f finding) symptoms() (all []symptom.Symptom) {
	for _, q := range f.searches {
		all = append(all, q.Symptom)
	}
	return all
}

// cleared reports whether there is evidence that a subject is not at fault: several
// releases have the failure, and none that the user could run may be free of it.
func cleared(probes []report.Probe, bounded bool) bool {
	bad := 0
	for _, p := range probes {
		if p.Verdict == bisect.Bad {
			bad++
		} else if p.Cause != trial.NoBuild {
			return false
		}
	}
	return bad > 1 && !bounded
}

// isMajorChange reports whether what the user sees may well be intended: it is
// no crash, it came with a new major version, and no later release has undone it.
func (f finding) isMajorChange() bool {
	q := f.lead()
	return f.outcome == report.Found && q.Kind != failure.Crash && !q.Blames && f.newer.Good < 0 &&
		f.older.Beside == bisect.Good && q.history.Major(f.older.Good) < q.history.Major(f.older.Bad)
}

// end gives the JSON fields of one edge. direction is -1 for the older and +1 for the newer.
func (c *subjectHistory) end(edge bisect.Edge, direction int) (bad, beside, good *string) {
	if edge.Good >= 0 {
		good = new(c.Name(edge.Good))
	}
	word := string(edge.Beside)
	switch neighbour := c.Beside(edge.Bad, direction); {
	case !edge.Settled:
		word = report.Unknown
	case neighbour == subject.NoNeighbour:
		word = report.None
	case neighbour == subject.LeftOut:
		word = report.Bounded
	}
	return new(c.Name(edge.Bad)), &word, good
}
