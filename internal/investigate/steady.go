package investigate

import (
	"context"
	"maps"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/runner/failure"
)

const (
	// steadyAfter is how often a failure must be seen, and never missed, to count as steady.
	steadyAfter = 3
	// An intermittent failure gets enough repeats to make a wrong "good" this unlikely, within bounds.
	acceptedRisk           = 0.01
	minRepeats, maxRepeats = 10, 50
)

// An observation is the first runs of a possible start release.
type observation struct {
	misses []*result // runs that did not show the failure
	last   *result
}

// observe runs a target with stock settings, until it fails or --repeat is used up.
func (s *session) observe(ctx context.Context, t target) (*observation, error) {
	if s.FailOn != "" {
		if err := s.findPathBound(ctx, t); err != nil {
			return nil, err
		}
	}
	for seen := (&observation{}); ; seen.misses = append(seen.misses, seen.last) {
		var err error
		if seen.last, err = s.attempt(ctx, t, mode{}); err != nil {
			if seen.last != nil && seen.last.Outcome != nil && s.AllowWrites {
				s.Want = seen.last.Failure // so that the report shows what left the mess
			}
			return nil, err
		}
		if f := seen.last.Failure; mayBeTheFence(seen.last) && f.Kind == failure.Error && len(f.Addresses) > 0 {
			// With these resources alone, any refusal is theirs.
			alone, err := s.attempt(ctx, t, mode{narrow: f.Addresses})
			if err != nil {
				return nil, err
			}
			if alone.Failure == nil {
				seen.last = alone
			}
		}
		if verdict, _ := s.describe(seen.last); verdict == bisect.Untestable || s.sought(seen.last) || len(seen.misses)+1 >= s.Repeats {
			return seen, nil
		}
	}
}

// tunable reports whether tuning could be safe. It alters timing, on which an
// intermittent failure may depend, and nobody knows what a script measures.
func (s *session) tunable() bool { return s.Repeat == 0 && s.Script == "" && !s.AllowWrites }

// keep records the observation of the start release.
func (s *session) keep(ctx context.Context, seen *observation) error {
	for _, res := range append(seen.misses, seen.last) {
		res.target = s.start()
		if _, err := s.record(ctx, s.Tallies, res, mode{}); err != nil {
			return err
		}
	}
	s.Tuned = s.tunable() && !s.intermittent()
	return nil
}

// untune goes back to stock settings, and forgets every tuned verdict, if the start
// release has missed its failure under tuning. It reports whether it did.
func (s *session) untune() bool {
	if !s.Tuned || !s.MissedTuned {
		return false
	}
	s.early.stop()
	s.Tuned = false
	maps.DeleteFunc(s.Tallies, func(_ string, t *tally) bool { return t.Verdict != bisect.Bad })
	return true
}

// sightings counts the runs of the releases on which the failure showed.
func (f *findings) sightings() (hits, misses int) {
	for _, t := range f.Tallies {
		if t.Failures > 0 {
			hits, misses = hits+t.Failures, misses+t.Runs-t.Failures
		}
	}
	return hits, misses
}

func (f *findings) intermittent() bool {
	_, misses := f.sightings()
	return misses > 0 || f.Want.DataRace()
}

// confirm reruns the start release until the failure has been seen often enough.
// Since all but the first run are tuned, that also shows that tuning does not hide it.
func (s *session) confirm(ctx context.Context) error {
	for range maxRepeats {
		s.mu.Lock()
		hits, _ := s.sightings()
		m := mode{tuned: s.Tuned && !s.MissedTuned}
		s.mu.Unlock()
		if hits >= steadyAfter || s.Repeat > 0 {
			break
		}
		res, err := s.attempt(ctx, s.start(), m)
		if err != nil {
			return err
		}
		// A miss counts as one, as nothing shows whether tuning or chance is behind it.
		verdict, err := s.record(ctx, s.Tallies, res, m)
		if err == nil && verdict != bisect.Bad && m.tuned {
			s.mu.Lock()
			s.MissedTuned = true
			s.mu.Unlock()
		} else if err != nil || verdict == bisect.Untestable {
			return err
		}
	}
	return nil
}

// adapt confirms the failure, and drops tuning or raises the repeats if that calls
// for it. It reports whether the rules changed.
func (s *session) adapt(ctx context.Context) (bool, error) {
	if err := s.confirm(ctx); err != nil {
		return false, err
	}
	untuned := s.untune()
	return s.raiseRepeats() || untuned, nil
}

// raiseRepeats adapts the search to an intermittent failure, and reports whether it had to.
func (s *session) raiseRepeats() bool {
	if s.Repeat > 0 || !s.intermittent() {
		return false
	}
	hits, misses := s.sightings()
	repeats := minRepeats
	for repeats < maxRepeats && falseGood(hits, misses, repeats) > acceptedRisk {
		repeats++
	}
	if repeats <= s.Repeats {
		return false
	}
	s.Repeats = repeats
	s.say("The failure is intermittent (seen in %d of %d runs), so a release must now pass %d times", hits, hits+misses, repeats)
	return true
}

// falseGood is the chance that a bad release passes so many runs in a row. It
// averages over every failure rate that fits the sightings (the rule of
// succession), so few sightings give a cautious figure.
func falseGood(hits, misses, repeats int) float64 {
	chance := 1.0
	for i := range repeats {
		chance *= float64(misses+1+i) / float64(hits+misses+2+i)
	}
	return chance
}

func (s *session) intermittence() *report.Intermittent {
	hits, misses := s.sightings()
	if hits == 0 || !s.intermittent() {
		return nil
	}
	return &report.Intermittent{
		Failures: hits, Runs: hits + misses, Rate: float64(hits) / float64(hits+misses),
		Repeats: s.Repeats, FalseGood: falseGood(hits, misses, s.Repeats), DataRace: s.Want.DataRace(),
	}
}
