package replay

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// isRejected reports whether a call is a write that the API refused, however often it was tried.
func (t *Tape) isRejected(c call) bool {
	return c.kind == traffic.Write &&
		!slices.ContainsFunc(t.byExact[c.exact], func(i int) bool { return t.calls[i].succeeded() })
}

// rejectedAs returns the rejected write that a write is another form of, and the fields in which they differ.
// It returns none if the write is more like one that succeeded and has yet to be played.
func (p *player) rejectedAs(s shape, live outline) (found int, fields []string) {
	found = none
	if s.kind != traffic.Write || len(p.tape.byExact[s.exact]) > 0 {
		return none, nil
	}
	differing := func(c call) []string {
		return compare(c.outline.fields, live.fields, func(pair, string) bool { return false }).others
	}
	for _, i := range p.tape.rejected[live.family] {
		c := p.tape.calls[i]
		if c.object != s.object || !slices.Equal(c.outline.address, live.address) || s.contradicts(c.shape) {
			continue
		}
		// Among equals the last, which is the reply that the provider gave up on.
		if names := differing(c); found == none || len(names) <= len(fields) {
			found = i
			fields = names
		}
	}
	if found == none {
		return none, nil
	}
	if other := p.matchWrite(s, nil); other != none && len(differing(p.tape.calls[other])) < len(fields) {
		return none, nil
	}
	return found, fields
}
