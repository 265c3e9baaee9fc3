package replay

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// Things that were made by equal requests are paired with the recorded ones by chance, until a request tells them
// apart. This file lets two of them change places then, along with what has been played for each.

// A history has the calls that give a generated value, by what they ask apart from that value.
type history map[digest][]int

func (p *player) historyOf(value string) history {
	if h, known := p.histories[value]; known {
		return h
	}
	h := history{}
	gives := func(f field) bool { return replace(f.value, value, "") != f.value }
	for i, c := range p.tape.calls {
		if !slices.ContainsFunc(c.outline.address, gives) && !slices.ContainsFunc(c.outline.fields, gives) {
			continue
		}
		fields := slices.Concat(c.outline.address, c.outline.fields)
		for j := range fields {
			fields[j].value = replace(fields[j].value, value, "\x00")
		}
		key := c.outline.family + digestOf(flatten(fields)...)
		h[key] = append(h[key], i)
	}
	p.histories[value] = h
	return h
}

// mayExchange reports whether each write that has been seen for one of the twins was recorded for the other too.
func (p *player) mayExchange(twins pair) bool {
	isSeenWrite := func(i int) bool { return p.used[i] && p.tape.calls[i].kind == traffic.Write }
	fits := func(from, to history) bool {
		for key, calls := range from {
			if slices.ContainsFunc(calls[min(len(calls), len(to[key])):], isSeenWrite) {
				return false
			}
		}
		return true
	}
	a := p.historyOf(twins.live)
	b := p.historyOf(twins.recorded)
	return fits(a, b) && fits(b, a)
}

// exchange gives each of the twins the other's progress.
func (p *player) exchange(twins pair) {
	others := p.historyOf(twins.recorded)
	for key, calls := range p.historyOf(twins.live) {
		for n, a := range calls[:min(len(calls), len(others[key]))] {
			b := others[key][n]
			p.used[a], p.used[b] = p.used[b], p.used[a]
			for _, i := range []int{a, b} {
				delete(p.cursors, p.tape.calls[i].cursorKey())
				if p.used[i] {
					p.needed[i] = true
				}
			}
		}
	}
}

// settle returns the likenesses with the first one ahead whose twins can change places for good, and has them do so.
// If there is none, the first one's twins change places for this request only.
func (s *Session) settle(alike []likeness) []likeness {
	cannot := func(twins pair) bool { return !s.player.mayExchange(twins) }
	for i, like := range alike {
		all := s.learner.twinsIn(like)
		if slices.ContainsFunc(all, cannot) {
			continue
		}
		for _, twins := range all {
			s.player.exchange(twins)
		}
		s.learner.known = s.learner.known.with(all)
		return slices.Concat(alike[i:], alike[:i])
	}
	return alike
}
