package investigate

import (
	"context"
	"errors"
	"fmt"

	"github.com/tfbisect/tfbisect/internal/engine/search"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
)

const rewordedStep = "The message differs in every run, so the failure cannot be recognised by it. " +
	"Give the part that stays the same with --match."

// A rewordedError stops a search whose start release keeps failing, but never in the same words.
type rewordedError struct {
	release string
	*search.EnvironmentChanged
}

func (e rewordedError) Error() string {
	return fmt.Sprintf("%s keeps failing, but never in the same words (last: %s), so its releases cannot be compared. "+
		"Give the part of the message that stays the same with --match", e.release, e.Now.Reason)
}

func (e rewordedError) Unwrap() error { return e.EnvironmentChanged }

// explainStop finds out whether the start release lost its error only because that is worded anew in each run.
// An outage, too, puts another error in its place, but the same one every time.
func (q *symptomSearch) explainStop(ctx context.Context) error {
	changed, is := errors.AsType[*search.EnvironmentChanged](q.stopped)
	if !is || q.reworded() || changed.Candidate != q.history.Start || changed.Now.Cause != trial.Failed ||
		changed.Runs < 2 {
		return nil
	}
	var again [2]symptom.Observation
	for i := range again {
		run, err := q.search.Try(ctx, q.history.Start, search.Conditions{Control: true})
		if err != nil {
			return err
		}
		again[i] = run.Seen
	}
	if q.Reworded(again[0], again[1]) {
		q.stopped = rewordedError{q.subject.Name + " " + q.history.Name(q.history.Start), changed}
	}
	return nil
}

func (q *symptomSearch) reworded() bool {
	_, is := errors.AsType[rewordedError](q.stopped)
	return is
}
