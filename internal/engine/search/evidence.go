package search

import (
	"maps"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// A Policy is what is known of a symptom before any run is weighed.
type Policy struct {
	// Repeat, if set, is how often a release must pass. Otherwise that follows from the runs.
	Repeat int
	// Racy is set for a symptom that depends on timing, even if it has never been missed.
	Racy bool
	// Controlled is set if a control will follow the search, and so be one more sighting.
	Controlled bool
	// MayTune and MayNarrow allow the speed-ups, for as long as no run speaks against them.
	MayTune, MayNarrow bool
	// MayCollide is set if two runs that get in each other's way could show the symptom.
	MayCollide bool
	// MayBeHidden is set if they could also make a bad release pass.
	MayBeHidden bool
}

// A Tally sums up the runs of one set of builds.
type Tally struct {
	// Verdict is that of the weightiest run: one that fails outweighs any number that pass.
	trial.Verdict
	Runs int // untestable ones count only if there is no other
	Hits int // runs that showed the symptom
	Took time.Duration
	// Narrow is set if the runs targeted some of the resources.
	Narrow bool

	passes int // runs that could have shown it, and did not
}

// Evidence is all that the runs so far say about one symptom.
type Evidence struct {
	Tallies map[string]Tally
	// Hits and Misses count the runs of the builds on which the symptom showed.
	Hits, Misses int
	Intermittent bool
	// Repeats is how often a release must pass.
	Repeats int
	// Tuned and Narrow say which speed-ups still hold.
	Tuned, Narrow bool
	// Collides is set once the symptom has proved to come of other runs, so that only a run alone can show it.
	Collides bool
	// PassesAlone is set once other runs may have hidden the symptom, so that only a run alone can be free of it.
	PassesAlone bool
}

// Weigh derives the evidence from judged runs. start is the key of the start release.
func Weigh(runs []Run[trial.Verdict], start string, policy Policy) Evidence {
	var e Evidence
	runs = withoutPastOutages(runs)
	e.Collides = policy.MayCollide && collides(runs)
	if e.Collides {
		runs = slices.DeleteFunc(runs, func(r Run[trial.Verdict]) bool { return r.Crowded && r.Seen.Is == bisect.Bad })
	}
	e.PassesAlone = policy.MayBeHidden && (policy.Racy || policy.Repeat > 1 || comesAndGoes(runs))
	if e.PassesAlone {
		runs = slices.DeleteFunc(runs, func(r Run[trial.Verdict]) bool { return r.Crowded && isMiss(r.Seen) })
	}
	e.Tallies, e.Narrow = tallyEitherWay(runs, start, policy)
	e.Hits, e.Misses = sightings(runs, e.Narrow)
	e.Intermittent = e.Misses > 0 || policy.Racy
	e.Tuned = policy.MayTune && !e.Intermittent
	if e.Intermittent {
		// Nothing shows whether tuning or chance is behind a miss, so a tuned pass proves nothing.
		trusted := slices.DeleteFunc(slices.Clone(runs), func(r Run[trial.Verdict]) bool {
			return r.Tuned && e.Tallies[r.Key].Hits == 0
		})
		e.Tallies, e.Narrow = tallyEitherWay(trusted, start, policy)
	}
	e.Repeats = max(1, policy.Repeat)
	if e.Intermittent && policy.Repeat == 0 {
		e.Repeats = repeatsFor(e.Hits, e.Misses)
	}
	return e
}

// sightings counts the runs of the builds on which the symptom showed. Narrow runs
// that no longer stand in count only where they show it to come and go.
func sightings(runs []Run[trial.Verdict], narrowHolds bool) (hits, misses int) {
	for _, narrow := range []bool{false, true} {
		for _, t := range tally(runs, narrow) {
			if t.Hits > 0 && (!narrow || narrowHolds || t.passes > 0) {
				hits = hits + t.Hits
				misses = misses + t.passes
			}
		}
	}
	return hits, misses
}

// withoutPastOutages leaves out each run that met an outage, if its builds have run since.
func withoutPastOutages(runs []Run[trial.Verdict]) (kept []Run[trial.Verdict]) {
	last := map[string]int{}
	for i, run := range runs {
		last[run.Key] = i
	}
	for i, run := range runs {
		if !run.Seen.Cause.Temporary() || i == last[run.Key] {
			kept = append(kept, run)
		}
	}
	return kept
}

// tallyEitherWay lets narrow runs stand in where the whole has not run, provided that they
// fail alike at the start and have never disagreed with the whole.
func tallyEitherWay(runs []Run[trial.Verdict], start string, policy Policy) (tallies map[string]Tally, narrow bool) {
	whole := tally(runs, false)
	tallies = tally(runs, true)
	narrow = policy.MayNarrow && tallies[start].Is == bisect.Bad
	for key, t := range tallies {
		if w, both := whole[key]; both && w.Is != t.Is {
			narrow = false
		}
	}
	if !narrow {
		return whole, false
	}
	maps.Copy(tallies, whole)
	return tallies, true
}

var weights = map[bisect.Verdict]int{bisect.Good: 1, bisect.Different: 2, bisect.Untestable: 3, bisect.Bad: 4}

func tally(runs []Run[trial.Verdict], narrow bool) map[string]Tally {
	tallies := map[string]Tally{}
	for _, run := range runs {
		if run.Narrow == narrow {
			tallies[run.Key] = tallies[run.Key].with(run)
		}
	}
	return tallies
}

func (t Tally) with(run Run[trial.Verdict]) Tally {
	if weights[run.Seen.Is] > weights[t.Is] {
		t.Verdict = run.Seen
	}
	if run.Seen.Is != bisect.Untestable || t.Runs == 0 {
		t.Runs++
	}
	switch {
	case run.Seen.Is == bisect.Bad:
		t.Hits++
	case isMiss(run.Seen):
		t.passes++
	}
	t.Took = t.Took + run.Took
	t.Narrow = run.Narrow
	return t
}

// isMiss reports whether a run could have shown the symptom, and did not.
func isMiss(v trial.Verdict) bool {
	return v.Is != bisect.Bad && v.Is != bisect.Untestable && !v.Hidden
}

// Settled returns the verdict on a set of builds, or "" if it needs more runs.
func (e Evidence) Settled(key string) bisect.Verdict {
	t := e.Tallies[key]
	if t.Runs < e.Repeats && (t.Is == bisect.Good || t.Is == bisect.Different) {
		return ""
	}
	return t.Is
}

// conditionsFor says how the next run of a set of builds is to be made.
func (e Evidence) conditionsFor(key string) Conditions {
	t, ran := e.Tallies[key]
	return Conditions{Tuned: e.Tuned, Narrow: e.Narrow && (!ran || t.Narrow), Alone: e.PassesAlone}
}
