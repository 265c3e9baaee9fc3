package replay

import (
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// A request does not say which resource made it. This file tells, by the names and ids in them, which
// recorded calls may be about the same thing as a request. It errs towards too many.

// things holds what has been read of the replies, for one Use.
type things struct {
	tape   *Tape
	values map[int][]digest
}

// about returns the replies to the calls that give one of the request's names, and to the reads of whatever
// those replies name. It returns nil if it cannot tell.
func (t things) about(s shape) []uint64 {
	const most = 500
	calls := t.tape.naming(s)
	if len(calls) == 0 || s.kind == traffic.Login {
		return nil
	}
	calls = slices.Concat(calls, t.tape.namingOtherwise(s), t.tape.readsWithoutValues[s.host])
	replies := map[uint64]bool{}
	followed := map[digest]bool{}
	for ; len(calls) > 0 && len(replies) <= most; calls = calls[1:] {
		c := t.tape.calls[calls[0]]
		if replies[uint64(c.reply)] {
			continue
		}
		replies[uint64(c.reply)] = true
		for _, value := range t.valuesInReply(calls[0]) {
			if !followed[value] {
				followed[value] = true
				calls = append(calls, t.tape.readsAmong(t.tape.byValue[value])...)
			}
		}
	}
	if len(calls) > 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(replies))
}

func (t things) valuesInReply(i int) []digest {
	values, known := t.values[i]
	if !known {
		values = valuesOf(t.tape.replyFields(t.tape.calls[i]))
		t.values[i] = values
	}
	return values
}

func (t *Tape) readsAmong(calls []int) []int {
	return slices.DeleteFunc(slices.Clone(calls), func(i int) bool { return t.calls[i].kind != traffic.Read })
}

// naming returns the calls that share a name with a request. A value is no name if another of its values picks
// out a small part of the same calls, as a queue's name does among those with "queues" in their path.
func (t *Tape) naming(s shape) (calls []int) {
	if len(s.values) == 0 && s.byPath { // the host is the name, as a bucket's is
		return slices.Clone(t.byHost[s.host])
	}
	// Things are read by their names. What only writes give is a setting, which many things may have.
	names := slices.DeleteFunc(slices.Clone(s.values), func(value digest) bool {
		return !slices.ContainsFunc(t.byValue[value], func(i int) bool { return t.calls[i].kind == traffic.Read })
	})
	if len(names) == 0 {
		names = s.values
	}
	for _, value := range names {
		wide := t.byValue[value]
		narrows := func(other digest) bool {
			part := t.byValue[other]
			return len(part) > 0 && 2*len(part) <= len(wide) && isSubset(part, wide) && t.hasSibling(other, value)
		}
		if !slices.ContainsFunc(names, narrows) {
			calls = append(calls, wide...)
		}
	}
	return calls
}

// namingOtherwise returns the calls that give one of a request's names in another form, such as an ARN.
func (t *Tape) namingOtherwise(s shape) (calls []int) {
	for _, name := range slices.Concat(s.values, s.within) {
		calls = append(calls, t.byWithin[name]...)
	}
	for _, name := range s.within {
		calls = append(calls, t.byValue[name]...)
	}
	return calls
}

// hasSibling reports whether the calls with a name begin as those of another thing in the same collection do.
// That keeps "tags" in /queues/a/tags from being taken for a name, and "a" for its collection.
func (t *Tape) hasSibling(name, collection digest) bool {
	all := t.byValue[collection]
	own := t.byValue[name]
	return slices.ContainsFunc(all, func(i int) bool {
		_, isOwn := slices.BinarySearch(own, i)
		return !isOwn && t.calls[i].outline.family == t.calls[own[0]].outline.family
	})
}

func isSubset(part, whole []int) bool {
	return !slices.ContainsFunc(part, func(i int) bool {
		_, found := slices.BinarySearch(whole, i)
		return !found
	})
}
