package investigate

import (
	"context"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

// An error may be older than its wording, which a move to another plugin SDK changes. Nothing shows that
// two wordings have one cause, so the earlier one is searched for by itself, and is a finding of its own.

// followEarlierWordings adds a search for each error that comes in the place of a finding's between its
// last good release and its first bad one, and settles all of them again.
func followEarlierWordings(
	ctx context.Context, searches []*symptomSearch, findings []finding, ledger *probe.Ledger,
) ([]*symptomSearch, []finding, error) {
	later := map[*symptomSearch]*symptomSearch{}
	for _, f := range findings {
		earlier := f.earlierWording()
		isSearched := func(q *symptomSearch) bool { return q.subject.Product == f.subject && q.Is(earlier.Symptom) }
		if earlier != nil && !slices.ContainsFunc(searches, isSearched) {
			searches = append(searches, earlier)
			later[earlier] = f.lead()
			earlier.history.setting.Journal.Say("Searching also for what %s gives in its place: %s",
				earlier.history.Name(earlier.history.Start), earlier.Message)
		}
	}
	if len(later) == 0 {
		return searches, findings, nil
	}
	findings, err := settle(ctx, searches, ledger)
	for _, f := range findings {
		if q := later[f.lead()]; q != nil && err == nil {
			f.noteSince(q)
		}
	}
	return searches, findings, err
}

// earlierWording returns a search for the error that follows the last good release. It is nil unless
// every release that has run since then has an error in the place of the finding's.
func (f finding) earlierWording() (earliest *symptomSearch) {
	q := f.lead()
	if f.outcome != report.Found || f.older.Good < 0 || !q.history.setting.Prober.Command.Harmless() {
		return nil
	}
	for i := f.older.Bad - 1; i > f.older.Good; i-- {
		run, ran := q.lastRunOf(i)
		if !ran {
			continue
		}
		other, found := q.InItsPlace(run.Seen)
		if !found {
			return nil
		}
		earliest = q.startingAt(i, run, other)
	}
	return earliest
}

// lastRunOf returns the last run of a release that showed anything.
func (q *symptomSearch) lastRunOf(i int) (_ probe.Run, ran bool) {
	for _, entry := range slices.Backward(q.search.Ledger.Runs()) {
		if entry.Key == q.history.keys[i] && entry.Seen.Inconclusive == nil {
			return probe.Run{Request: q.history.request(i), Seen: entry.Seen, Took: entry.Took}, true
		}
	}
	return probe.Run{}, false
}

// startingAt returns a search for a symptom of another release. It runs releases just as q does, so that
// each can use the other's runs. The pin is left to q, whose range follows.
func (q *symptomSearch) startingAt(i int, start probe.Run, sought symptom.Symptom) *symptomSearch {
	history := *q.history
	history.Start = i
	history.start = start
	history.main = false
	history.setting.rangesOnly = true
	other := &symptomSearch{
		question: question{Matcher: symptom.MatchersFor(start.Seen, sought)[0], subject: q.subject},
		history:  &history, search: q.search, lookedAgain: map[int]bool{},
	}
	other.search.Walk.Start = i
	other.search.Judge = other.judge
	other.search.Policy.MayCollide = sought.MayBeCollision()
	other.search.OnVerdict = func(i int, _ search.Evidence) { q.search.OnVerdict(i, q.search.Evidence()) }
	return other
}

// noteSince says when the configuration stopped working, if this finding leads up to another without a good release.
func (f finding) noteSince(later *symptomSearch) {
	c := later.history
	next := later.span()
	if f.outcome != report.Found || f.older.Beside != bisect.Good || next.outcome != report.Found ||
		next.older.Good != f.older.Good {
		return
	}
	c.setting.Journal.Note("The configuration fails at this place from %s %s on. Before %s, the error has other words.",
		c.Subject.Name, c.Name(f.older.Bad), c.Name(next.older.Bad))
}
