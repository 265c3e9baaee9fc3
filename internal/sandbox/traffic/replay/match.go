package replay

import (
	"math"
	"slices"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// none is the position of a reply that was not recorded.
const none = -1

// patience is how often a read gets its old reply again while a write that may
// bear on it has not come. A provider that asks more often is waiting for a change.
const patience = 3

// A player is the state of one replay: which writes it has seen, and how far each read has come.
type player struct {
	tape    *Tape
	used    map[int]bool
	cursors map[digest]*cursor
	// needed are the calls that have ever been used.
	needed    map[int]bool
	histories map[string]history
}

type cursor struct {
	at      int // the call last played
	repeats int // how often that was played again
	alike   int // how many calls before it had the same reply
}

func (c call) cursorKey() digest { return c.exact + c.signer }

func newPlayer(t *Tape) *player {
	return &player{
		tape: t, used: map[int]bool{}, cursors: map[digest]*cursor{}, needed: map[int]bool{},
		histories: map[string]history{},
	}
}

// match returns the position of the call that answers a request, or none.
func (p *player) match(s shape) (found int) {
	equal := p.preferSigner(s, p.tape.byExact[s.exact])
	switch s.kind {
	case traffic.Login:
		found = p.matchLogin(s, equal)
	case traffic.Read:
		found = p.matchRead(s, equal)
	default:
		found = p.matchWrite(s, equal)
	}
	if found != none {
		p.used[found] = true
		p.needed[found] = true
	}
	return found
}

// preferSigner narrows calls to those of the same role, if it made any.
func (p *player) preferSigner(s shape, calls []int) []int {
	if same := p.filter(calls, func(_ int, c call) bool { return c.signer == s.signer }); len(same) > 0 {
		return same
	}
	return calls
}

func (p *player) filter(calls []int, keep func(int, call) bool) []int {
	return slices.DeleteFunc(slices.Clone(calls), func(i int) bool { return !keep(i, p.tape.calls[i]) })
}

// matchLogin repeats a login as often as it is asked for. One for another role or audience has the same placeholders.
func (p *player) matchLogin(s shape, equal []int) int {
	succeeded := p.filter(equal, func(_ int, c call) bool { return c.succeeded() })
	if best := slices.Concat(succeeded, equal, p.tape.byPlace[s.place]); len(best) > 0 {
		return best[0]
	}
	return none
}

// matchWrite takes equal writes in their order. Failing that, a write that
// succeeded with another body will do, as long as it is not about another thing.
func (p *player) matchWrite(s shape, equal []int) int {
	for _, i := range equal {
		if !p.used[i] {
			return i
		}
	}
	if len(equal) > 0 && p.tape.calls[equal[len(equal)-1]].succeeded() {
		return equal[len(equal)-1]
	}
	best := none
	most := -1
	for _, i := range p.preferSigner(s, p.tape.byPlace[s.place]) {
		c := p.tape.calls[i]
		if count := shared(s.values, c.values); !p.used[i] && !s.contradicts(c.shape) && count > most {
			best = i
			most = count
		}
	}
	if best == none && len(equal) > 0 {
		return equal[len(equal)-1]
	}
	return best
}

// matchRead picks among the replies to equal reads. Resources change side by side,
// in another order each time, so only the writes that bear on the read count.
func (p *player) matchRead(s shape, equal []int) int {
	if len(equal) == 0 {
		return none
	}
	related := p.relatedWrites(s)
	window := p.window(equal, p.ownWrites(s, related))
	if len(window) == 0 {
		return none
	}
	key := p.tape.calls[equal[0]].cursorKey()
	c := p.cursors[key]
	if c == nil {
		c = &cursor{at: none}
		p.cursors[key] = c
	}
	// The next reply is the first since both the last one given and the last write seen.
	after := max(c.at, p.lastSeen(related))
	next := window[len(window)-1]
	isAlike := func(i int) bool { return c.at != none && p.tape.calls[i].reply == p.tape.calls[c.at].reply }
	// A provider that polls sleeps each time, so it is spared the rest of a long run of one reply.
	isNext := func(i int) bool { return i > after && (c.alike < patience || !isAlike(i)) }
	if i := slices.IndexFunc(window, isNext); i >= 0 {
		next = window[i]
	}
	awaited := slices.ContainsFunc(related, func(w int) bool { return after < w && w < next })
	if awaited && after == c.at && slices.Contains(window, c.at) && c.repeats < patience {
		c.repeats++
		return c.at
	}
	if isAlike(next) {
		*c = cursor{at: next, alike: c.alike + 1}
	} else {
		*c = cursor{at: next}
	}
	return next
}

// relatedWrites are those that mention the read's rarest value, or all on its host if it gives none.
func (p *player) relatedWrites(s shape) []int {
	if len(s.values) == 0 {
		return p.tape.writesByHost[s.host]
	}
	var rarest []int
	for _, value := range s.values {
		if writes := p.tape.writesByValue[value]; len(writes) > 0 && (rarest == nil || len(writes) < len(rarest)) {
			rarest = writes
		}
	}
	return p.filter(rarest, func(i int, c call) bool { return c.host == s.host && !p.tape.isLinkBeside(i, s) })
}

// isLinkBeside reports whether a write made an association that is read by an id of its own, and not by this read.
// That is another resource's work, which may come before or after any read of the things that it links.
func (t *Tape) isLinkBeside(write int, read shape) bool {
	c := t.calls[write]
	if !c.links {
		return false
	}
	ids := slices.DeleteFunc(slices.Clone(c.mentions), func(value digest) bool {
		calls := t.byValue[value]
		return slices.Contains(c.values, value) || calls[0] != write || len(t.readsAmong(calls)) == 0
	})
	return len(ids) > 0 && shared(ids, read.values) == 0
}

// ownWrites are those that certainly made, changed or removed the thing that is read.
func (p *player) ownWrites(s shape, related []int) []int {
	return p.filter(p.tape.writesByObject[s.object], func(i int, c call) bool {
		_, isRelated := slices.BinarySearch(related, i)
		// A POST to a collection makes some other thing than the list that is read there.
		return s.byPath && !c.posts || !s.byPath && isRelated && len(s.values) > 0 && !s.contradicts(c.shape)
	})
}

func (p *player) lastSeen(writes []int) int {
	for _, w := range slices.Backward(writes) {
		if p.used[w] {
			return w
		}
	}
	return none
}

// window returns the replies from between the last of a thing's own writes that has been seen and the next.
func (p *player) window(equal, own []int) []int {
	from := p.lastSeen(own)
	before := func(isEnd func(call) bool) []int {
		to := math.MaxInt
		if i := slices.IndexFunc(own, func(w int) bool { return w > from && isEnd(p.tape.calls[w]) }); i >= 0 {
			to = own[i]
		}
		return p.filter(equal, func(i int, _ call) bool { return from < i && i < to })
	}
	window := before(func(call) bool { return true })
	if len(window) == 0 && from != none && !p.tape.calls[from].deletes {
		// The thing exists, and this release reads it where the recorded one went on changing it.
		return before(func(c call) bool { return c.deletes })
	}
	return window
}
