// Package bisect finds the ends of a run of bad candidates around a start.
//
// Candidates are indexes into any ordered history: releases or commits. The
// search goes outward in growing steps and halves wherever two verdicts differ,
// until it meets a good candidate or the end of the history. Candidates between
// two equal verdicts are assumed to agree.
package bisect

import (
	"maps"
	"slices"
)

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
	// Hints lists candidates that are likely to be good. Each is run before any candidate beyond it, so
	// a good one spares the search those. It takes the place of no step on the way to it.
	Hints []int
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

	// running, which Run sets, reports whether a candidate's probe has begun.
	running func(i int) bool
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
	here := 0
	anchor := 0
	verdict := Bad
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
		} else if here+step < last && slices.Contains(s.Hints, at(last)) {
			reach = min(reach, last-1) // a history that ends at a hint keeps its last step
		}
		switch {
		case next > last && last <= reach && last > 2*here+1 && !s.Halve && !s.ready(at(last)):
			// The boundary is likelier in the near half, and then the end need not be fetched at all.
			return edge, at(s.nearestInGap(at, here, last))
		case next > last && last <= reach:
			return edge, at(last)
		case next > reach:
			return edge, at(s.nearestReady(at, here+step, here+(step+1)/2, reach))
		case known[at(next)] != verdict && next > here+1:
			return edge, at(s.nearestInGap(at, here, next))
		case known[at(next)] != verdict:
			anchor = next
			verdict = known[at(next)]
		}
		here = next
		if verdict == Bad {
			edge.Bad = at(here)
		}
	}
	if verdict == Good {
		edge.Good = at(here)
	}
	edge.Beside = known[edge.Bad+dir]
	edge.Settled = true
	return edge, -1
}

// next returns the candidate to run next in a direction, or -1 if that edge is settled.
func (s Search) next(known map[int]Verdict, dir int) int {
	edge, next := s.walk(known, dir)
	if edge.Settled {
		return -1
	}
	if own := s.nextWithoutHints(known, dir); own >= 0 {
		next = own
	}
	for _, hint := range s.Hints {
		if (hint-s.Start)*dir > 0 && (next-hint)*dir > 0 && known[hint] == "" {
			next = hint
		}
	}
	return next
}

// nextWithoutHints returns the candidate that would run next if there were no hints, or -1 if
// that lies beyond a good one. A hint's verdict counts only once the steps have landed on it.
func (s Search) nextWithoutHints(known map[int]Verdict, dir int) int {
	if len(s.Hints) == 0 {
		return -1
	}
	own := maps.Clone(known)
	for _, hint := range s.Hints {
		delete(own, hint)
	}
	for {
		_, next := s.walk(own, dir)
		if next < 0 || s.beyondGood(known, next, dir) {
			return -1
		}
		if known[next] == "" {
			return next
		}
		own[next] = known[next]
	}
}

// beyondGood reports whether a candidate that is known to be good lies between the start and i.
func (s Search) beyondGood(known map[int]Verdict, i, dir int) bool {
	for between := s.Start; between != i; between += dir {
		if known[between] == Good {
			return true
		}
	}
	return false
}

// nearestInGap returns the distance halfway between two others, or that of a ready candidate not too close to either.
func (s Search) nearestInGap(at func(int) int, near, far int) int {
	margin := max(1, (far-near)/8)
	return s.nearestReady(at, (near+far)/2, near+margin, far-margin)
}

// nearestReady returns the distance in [low, high] nearest to ideal whose candidate
// is running already, else is ready, or ideal if there is none. A hint stands in for no other candidate.
func (s Search) nearestReady(at func(int) int, ideal, low, high int) int {
	for _, cheap := range []func(int) bool{s.running, s.ready} {
		for off := 0; cheap != nil && (ideal-off >= low || ideal+off <= high); off++ {
			for _, d := range []int{ideal - off, ideal + off} {
				if d >= low && d <= high && (off == 0 || !slices.Contains(s.Hints, at(d))) && cheap(at(d)) {
					return d
				}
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
		next[side] = s.next(known, dir)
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
			after := s.next(known, dirs[side])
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
