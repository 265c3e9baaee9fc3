package investigate

import (
	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// requestChanges returns, for each end of the bad releases, the nearest release beyond it that
// sends another request than the recorded one.
func (q *symptomSearch) requestChanges(s Setting) (changes []report.RequestChange) {
	c := q.history
	e := q.search.Evidence()
	older, newer := q.search.Walk.Edges(q.search.Known())
	for _, end := range []struct {
		bisect.Edge
		step int
	}{{older, -1}, {newer, +1}} {
		for i := end.Bad + end.step; end.Settled && 0 <= i && i < len(c.keys) && i != end.Good; i += end.step {
			if e.Tallies[c.keys[i]].Cause != trial.OtherRequest {
				continue
			}
			change := q.requestIn(s, c.keys[i])
			change.Rejected = c.Name(end.Bad)
			change.Other = c.Name(i)
			change.Newer = end.step > 0
			change.Exact = i == end.Bad+end.step && c.Beside(end.Bad, end.step) == subject.Searched &&
				!c.MayLackAfter(min(i, end.Bad))
			changes = append(changes, change)
			break
		}
	}
	return changes
}

// requestIn says how a release's request differs from the recorded one.
func (q *symptomSearch) requestIn(s Setting, key string) (change report.RequestChange) {
	for _, run := range q.search.Ledger.Runs() {
		write, found := q.OtherRequest(run.Seen)
		if run.Key != key || !found {
			continue
		}
		change = report.RequestChange{
			Request: s.Journal.Mask(write.Request), Fields: []string{}, Accepted: write.Accepted,
		}
		for _, name := range write.Fields {
			change.Fields = append(change.Fields, s.Journal.Mask(name))
		}
	}
	return change
}

// stepsAfterOtherRequest says what to try when releases differ in a request.
func stepsAfterOtherRequest(changes []report.RequestChange) []string {
	return []string{"Only the API can say how it answers the other request. Try " + changes[len(changes)-1].Other +
		" against it, or change the arguments behind those fields."}
}
