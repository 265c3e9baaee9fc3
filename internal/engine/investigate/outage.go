package investigate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// An UnreachedError stops a search whose answer could change with a release that could not be tested today.
type UnreachedError struct {
	// Cause is trial.NotFetched for a source that is out of reach, and trial.Transient for an API.
	Cause trial.Cause
	text  string
}

func (e *UnreachedError) Error() string { return e.text }

func (q *symptomSearch) unreached(why trial.Verdict, releases ...int) error {
	var names []string
	for _, i := range releases {
		names = append(names, q.history.Name(i))
	}
	return &UnreachedError{why.Cause, fmt.Sprintf("%s %s could not be tested now (%s), and that could change the "+
		"answer. Try again with --resume, or leave out a release that is gone for good, as with --versions '!= %s'",
		q.subject.Name, words.List(names), q.history.setting.Journal.Reason(why), names[0])}
}

// metOutageOfAPI reports whether that is why the search stopped. Any of its verdicts may then be the outage's.
func (q *symptomSearch) metOutageOfAPI() bool {
	unreached, is := errors.AsType[*UnreachedError](q.stopped)
	return is && unreached.Cause == trial.Transient
}

func (c *subjectHistory) noteUnlisted(err error) {
	if !release.IsUnknown(err) {
		c.otherUnlisted = fmt.Errorf("%w. That could change the answer: try again with --resume", err)
	}
}

// firstUnreached returns the first outage that has kept a search from its end, or nil.
func firstUnreached(searches []*symptomSearch) error {
	for _, q := range searches {
		if unreached, is := errors.AsType[*UnreachedError](q.stopped); is {
			return unreached
		}
	}
	return searches[0].history.otherUnlisted
}

// bearsOnAnswer reports whether a candidate's verdict could move an end of the range, or the pin beyond
// the newer. Inside the range, and before the last good release, the search passes over releases anyway.
func bearsOnAnswer(walk bisect.Search, older, newer bisect.Edge, i int) bool {
	return walk.All || older.Good < i && i < older.Bad || i > newer.Bad
}

// gaps returns the candidates that an outage has left untested, and that bear on the answer.
func (q *symptomSearch) gaps() (gaps []int) {
	tallies := q.search.Evidence().Tallies
	older, newer := q.search.Walk.Edges(q.search.Known())
	for i, key := range q.history.keys {
		if tallies[key].Cause.Temporary() && bearsOnAnswer(q.search.Walk, older, newer, i) {
			gaps = append(gaps, i)
		}
	}
	return gaps
}

// retryUnreached gives one of the gaps a second look, as the outage may be over, or have been none.
func (q *symptomSearch) retryUnreached(ctx context.Context) error {
	gaps := slices.DeleteFunc(q.gaps(), func(i int) bool { return q.lookedAgain[i] })
	if len(gaps) == 0 {
		return nil
	}
	i := gaps[0]
	q.lookedAgain[i] = true
	if q.search.Evidence().Tallies[q.history.keys[i]].Cause == trial.NotFetched {
		e := q.search.Evidence()
		entry, err := q.search.TryUnder(ctx, i, search.Conditions{Tuned: e.Tuned, Narrow: e.Narrow})
		if err != nil {
			return err
		}
		// A release that is fetched at last may yet need a second look at its errors.
		q.lookedAgain[i] = q.search.Verdict(entry).Cause == trial.NotFetched
		return q.addSecondLook(i, entry)
	}
	run, err := q.alternate(ctx, q.lastRun(i, bisect.Untestable), nearestGood(q.search.Known(), i, q.history.Start))
	if err != nil {
		return err
	}
	return q.addSecondLook(i, run.Entry())
}

func (q *symptomSearch) addSecondLook(i int, entry probe.Entry) error {
	if verdict := q.search.Verdict(entry); !verdict.Cause.Temporary() {
		q.history.setting.showVerdict(q.history.request(i), verdict, entry.Took)
	}
	return q.search.Ledger.Add(entry)
}

// nearestGood returns the good candidate nearest to i, the older of two, or fallback if none is good.
func nearestGood(known map[int]bisect.Verdict, i, fallback int) int {
	last := i
	for candidate := range known {
		last = max(last, candidate)
	}
	for distance := 1; distance <= last; distance++ {
		for _, candidate := range []int{i - distance, i + distance} {
			if known[candidate] == bisect.Good {
				return candidate
			}
		}
	}
	return fallback
}

// lastRun returns the newest of a candidate's runs that has a verdict.
func (q *symptomSearch) lastRun(i int, verdict bisect.Verdict) probe.Run {
	var last probe.Entry
	for _, entry := range q.search.Runs() {
		if entry.Key == q.history.keys[i] && q.search.Verdict(entry).Is == verdict {
			last = entry
		}
	}
	conditions := search.Conditions{Tuned: last.Tuned, Narrow: last.Narrow, Scope: last.Scope}
	return probe.Run{Request: q.history.requestUnder(i, conditions), Seen: last.Seen, Took: last.Took}
}

// alternate repeats a run that has transient errors in turn with a neighbour.
func (q *symptomSearch) alternate(ctx context.Context, run probe.Run, neighbour int) (probe.Run, error) {
	c := q.history
	c.setting.Journal.Say("Running %s and %s in turn, to tell an outage from a release's own error",
		run.Label, c.Name(neighbour))
	return c.setting.Prober.Alternate(ctx, run, c.requestUnder(neighbour, run.Conditions))
}

// confirmTransientEnds makes sure of an end of the range, where the symptom itself reads like an outage.
func (q *symptomSearch) confirmTransientEnds(ctx context.Context) error {
	known := q.search.Known()
	for _, i := range q.search.OuterBad() {
		good := nearestGood(known, i, -1)
		shown := q.lastRun(i, bisect.Bad)
		if good < 0 || !q.isTransientIn(shown) {
			continue
		}
		run, err := q.alternate(ctx, shown, good)
		if err != nil {
			return err
		}
		if now := q.Judge(run.Seen); now.Is != bisect.Bad {
			return &search.EnvironmentChanged{Candidate: i, Was: bisect.Bad, Now: now, Runs: 1}
		}
		if q.isTransientIn(run) {
			return q.unreached(trial.Untestable(trial.Transient, q.Message), good)
		}
		return q.search.Ledger.Add(run.Entry())
	}
	return nil
}

// isTransientIn reports whether a run shows the symptom by an error that may be an outage's.
func (q *symptomSearch) isTransientIn(run probe.Run) bool {
	return !q.history.sealed() && slices.ContainsFunc(run.Seen.TransientErrors(), q.Is)
}

// sealed reports whether no run reaches an API, so that every error is the same tomorrow.
func (c *subjectHistory) sealed() bool { return c.setting.Spec.Origin.Sealed != "" }

// mustBeReached returns an *UnreachedError unless every release that bears on the answer could be reached.
func (q *symptomSearch) mustBeReached(ctx context.Context) error {
	c := q.history
	tallies := q.search.Evidence().Tallies
	for _, cause := range []trial.Cause{trial.Transient, trial.NotFetched} {
		gaps := slices.DeleteFunc(q.gaps(), func(i int) bool { return tallies[c.keys[i]].Cause != cause })
		if len(gaps) > 0 && (cause == trial.NotFetched || !c.sealed()) {
			return q.unreached(tallies[c.keys[gaps[0]]].Verdict, gaps...)
		}
	}
	_, newer := q.search.Walk.Edges(q.search.Known())
	if newer.Good >= 0 || c.Beside(len(c.keys)-1, +1) == subject.LeftOut {
		return nil
	}
	if err := c.setting.NewestUnknown(ctx, q.subject); err != nil {
		return &UnreachedError{trial.NotFetched,
			fmt.Sprintf("a newer release may have a fix, but tfbisect %v. Try again with --resume", err)}
	}
	return nil
}

// stopIfOutage stops a finding on a transient error that no release was seen to get past.
// That is how an outage looks, and the failure that the user means may lie behind it.
func (f *finding) stopIfOutage(s Setting) {
	i := slices.IndexFunc(f.searches, func(q *symptomSearch) bool { return q.isTransientIn(q.history.start) })
	noneGood := f.outcome == report.Everywhere || f.outcome == report.Found && max(f.older.Good, f.newer.Good) < 0
	if i < 0 || !noneGood || s.Spec.Specific() {
		return
	}
	shown := f.searches[i].Judge(f.lead().history.start.Seen)
	f.lead().stopped = &UnreachedError{trial.Transient, fmt.Sprintf("no release got past an error that reads like "+
		"an outage (%s). Try again with --resume, or give --match if that error is the failure you mean",
		s.Journal.Reason(shown))}
	f.span = f.lead().span()
}
