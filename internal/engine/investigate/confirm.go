package investigate

import (
	"context"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

// control runs the start release and one good release once more, as the infrastructure may have
// changed during the search. The findings share those runs. It reports whether every finding held.
func control(ctx context.Context, findings []finding) (held bool, err error) {
	var controls search.Controls[symptom.Observation]
	held = true
	for i, f := range findings {
		for _, q := range f.searches {
			if q.stopped != nil {
				if err := q.explainStop(ctx); err != nil {
					return false, err
				}
				held = held && f.outcome == report.Stopped
				continue
			}
			before := q.search.Ledger.Len()
			onStart, seen, err := q.search.Control(ctx, &controls, f.goodFor(q))
			if err == nil {
				err = q.lastingNewError(onStart)
			}
			if err := q.stopOnOwnError(ctx, err); err != nil || q.search.Ledger.Len() > before {
				return false, err
			}
			held = held && q.stopped == nil
			if q == f.lead() {
				findings[i].onPin = seen
			}
		}
	}
	return held, nil
}

// goodFor returns the release to run as a search's good control, or -1 if none is good.
func (f finding) goodFor(q *symptomSearch) int {
	switch {
	case f.pin != nil && q.search.Known()[f.pin.Selects] == bisect.Good:
		return f.pin.Selects
	case f.outcome == report.Found:
		return max(f.older.Good, f.newer.Good)
	}
	return -1
}

// lastingNewError catches an outage that began during the search and leaves the symptom as it is. The
// start release then has an error that it lacked, and that was taken for a verdict on other releases.
func (q *symptomSearch) lastingNewError(onStart symptom.Observation) error {
	for _, s := range symptom.MatchersFor(onStart, q.NewErrors(onStart)...) {
		for _, run := range q.search.Ledger.Runs() {
			if now := s.Judge(run.Seen); now.Is == bisect.Bad && q.Judge(run.Seen).Is != bisect.Bad {
				return &search.EnvironmentChanged{Candidate: q.history.Start, Was: bisect.Bad, Now: now}
			}
		}
	}
	return nil
}
