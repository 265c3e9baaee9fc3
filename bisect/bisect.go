// Package bisect finds the ends of a run of bad candidates around a start.
//
// Candidates are indexes into any ordered history: releases or commits. The
// search goes outward in growing steps and halves wherever two verdicts differ,
// until it meets a good candidate or the end of the history. Candidates between
// two equal verdicts are assumed to agree.
package bisect

import "slices"

// A Verdict is what one candidate did.
type Verdict string

const (
	// Bad is the same failure as at the start.
	Bad Verdict = "bad"
	// Good ran to its end.
	Good Verdict = "good"
	// Different failed in another way.
	Different Verdict = "different"
	// Untestable could not get far enough to tell.
	Untestable Verdict = "untestable"
)

// growth is the factor by which outward steps grow: 1, 3, 9, 27.
const growth = 3

// A Search describes a history and how to look through it.
type Search struct {
	Len   int // number of candidates
	Start int // the candidate known to be bad

	// Also lists candidates to run whether or not the boundaries need them.
	Also []int
	// All runs every candidate.
	All bool
	// Halve skips the outward steps, for a boundary that is as likely far as near.
	Halve bool
	// Jobs is the most probes to run at once. With one, or zero, no probe is
	// started on speculation or cancelled.
	Jobs int
	// Ready reports whether a candidate can run without being fetched first.
	// Such candidates are preferred, and only they run on speculation. Nil means all.
	Ready func(i int) bool
	// Soon, if set, is told which candidates may be needed next, likeliest first.
	Soon func(next []int)
}

// An Edge is one end of the bad run.
type Edge struct {
	Bad  int // the outermost bad candidate
	Good int // the nearest good candidate beyond it, or -1
	// Beside is the verdict of the candidate right outside Bad, or "" if Bad
	// ends the history or the edge is not settled.
	Beside Verdict
	// Settled is false while more probes could move the edge.
	Settled bool
}

// Edges returns both ends of the bad run as far as the known verdicts show them.
func (s Search) Edges(known map[int]Verdict) (older, newer Edge) {
	older, _ = s.walk(known, -1)
	newer, _ = s.walk(known, +1)
	return older, newer
}

// walk goes from the start in one direction over the known verdicts. It returns
// the edge so far and, if that is not settled, the candidate to run next.
func (s Search) walk(known map[int]Verdict, dir int) (Edge, int) {
	at := func(distance int) int { return s.Start + dir*distance }
	last := s.Start
	if dir > 0 {
		last = s.Len - 1 - s.Start
	}
	edge := Edge{Bad: s.Start, Good: -1}
	// The verdict at here has held since anchor, so steps grow from there.
	here, anchor, verdict := 0, 0, Bad
	for here < last && verdict != Good {
		next := here + 1
		for next <= last && known[at(next)] == "" {
			next++
		}
		step := max(1, (growth-1)*(here-anchor))
		// Some slack saves a probe that would land near a known one.
		reach := here + 2*step - 1
		if s.Halve {
			reach = last
		}
		switch {
		case next > last && last <= reach:
			return edge, at(last)
		case next > reach:
			return edge, at(s.nearestReady(at, here+step, here+(step+1)/2, reach))
		case known[at(next)] != verdict && next > here+1:
			margin := max(1, (next-here)/8)
			return edge, at(s.nearestReady(at, (here+next)/2, here+margin, next-margin))
		case known[at(next)] != verdict:
			anchor, verdict = next, known[at(next)]
		}
		here = next
		if verdict == Bad {
			edge.Bad = at(here)
		}
	}
	if verdict == Good {
		edge.Good = at(here)
	}
	edge.Beside, edge.Settled = known[edge.Bad+dir], true
	return edge, -1
}

// nearestReady returns the distance in [low, high] nearest to ideal whose
// candidate is ready, or ideal if there is none.
func (s Search) nearestReady(at func(int) int, ideal, low, high int) int {
	for off := 0; ideal-off >= low || ideal+off <= high; off++ {
		for _, d := range []int{ideal - off, ideal + off} {
			if d >= low && d <= high && s.ready(at(d)) {
				return d
			}
		}
	}
	return ideal
}

func (s Search) ready(i int) bool { return s.Ready == nil || s.Ready(i) }

// wanted returns the candidates that must run, and those likely to come next.
func (s Search) wanted(known map[int]Verdict) (needed, likely []int) {
	add := func(list []int, i int) []int {
		if i < 0 || known[i] != "" || slices.Contains(needed, i) || slices.Contains(likely, i) {
			return list
		}
		return append(list, i)
	}
	if s.All {
		for i := range s.Len {
			if known[i] == "" {
				needed = append(needed, i)
			}
		}
		return needed, nil
	}
	dirs := []int{-1, +1}
	next := make([]int, len(dirs))
	for side, dir := range dirs {
		_, next[side] = s.walk(known, dir)
		needed = add(needed, next[side])
	}
	for _, i := range s.Also {
		needed = add(needed, i)
	}
	for _, guess := range []Verdict{Bad, Untestable, Good} {
		for side, i := range next {
			// Untestable candidates come in stretches: expect one only after another.
			if i < 0 || (guess == Untestable) != s.inStretch(known, i, dirs[side]) {
				continue
			}
			known[i] = guess
			_, after := s.walk(known, dirs[side])
			delete(known, i)
			likely = add(likely, after)
		}
	}
	return needed, likely
}

// inStretch reports whether the nearest known verdict on the start's side of i is untestable.
func (s Search) inStretch(known map[int]Verdict, i, dir int) bool {
	for i != s.Start && known[i] == "" {
		i -= dir
	}
	return known[i] == Untestable
}
