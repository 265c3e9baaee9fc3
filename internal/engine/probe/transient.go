package probe

import (
	"context"
	"slices"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
)

// alternations is how often each of two releases runs, to tell an error of one from an outage.
const alternations = 3

// Alternate finds out whether a run's transient errors are its release's own, by running that release and a
// neighbour in turn. An outage, whenever it begins or ends, cannot hit every try of one and no try of the other.
//
// It returns the run that counts: a try without such errors, if there was one, else a run in which the errors that
// the neighbour always got past are no longer transient. Any that still are may be an outage's.
func (p Prober) Alternate(ctx context.Context, run Run, neighbour Request) (Run, error) {
	own := symptom.MatchersFor(run.Seen, run.Seen.TransientErrors()...)
	request := run.Request
	request.Alone = true
	neighbour.Alone = true
	for range alternations {
		if len(own) == 0 {
			return run, nil
		}
		again, err := p.once(ctx, request, 0)
		if err != nil {
			return run, err
		}
		if !again.Seen.WorthRetrying() && len(again.Seen.TransientErrors()) == 0 {
			return p.Recognise(ctx, again)
		}
		other, err := p.once(ctx, neighbour, 0)
		if err != nil {
			return run, err
		}
		own = slices.DeleteFunc(own, func(s symptom.Matcher) bool {
			return s.Judge(again.Seen).Is != bisect.Bad || s.Judge(other.Seen).Is != bisect.Good
		})
	}
	for _, s := range own {
		run.Seen = run.Seen.Owning(s.Symptom)
	}
	return run, nil
}
