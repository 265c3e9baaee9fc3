package replay

import (
	"slices"
	"strings"
)

// A value that a run makes up differs in each replay. This file tells where two texts differ in such values alone.

// A pair is text in which a live request differs from a recorded one. It begins and ends with whole words.
type pair struct{ recorded, live string }

const (
	digits    = "0123456789"
	hexDigits = digits + "abcdefABCDEF"
	lowers    = "abcdefghijklmnopqrstuvwxyz"
)

func only(text, alphabet string) bool { return strings.Trim(text, alphabet) == "" }

func (p pair) only(alphabet string) bool { return only(p.recorded, alphabet) && only(p.live, alphabet) }

func (p pair) sameLength() bool { return len(p.recorded) == len(p.live) }

// common returns the lengths of what both begin and end with.
func (p pair) common() (head, tail int) {
	shorter := min(len(p.recorded), len(p.live))
	for head < shorter && p.recorded[head] == p.live[head] {
		head++
	}
	for head+tail < shorter && p.recorded[len(p.recorded)-1-tail] == p.live[len(p.live)-1-tail] {
		tail++
	}
	return head, tail
}

// split returns what lies between words, and the words, in turns. The first and the last are no words.
func split(text string) (pieces []string) {
	start := 0
	for i, c := range text {
		if inWord := len(pieces)%2 == 1; isInWord(c) != inWord {
			pieces = append(pieces, text[start:i])
			start = i
		}
	}
	pieces = append(pieces, text[start:])
	if len(pieces)%2 == 0 {
		pieces = append(pieces, "")
	}
	return pieces
}

// differences returns where two values differ, and the text that they share.
func differences(recorded, live string) (pairs []pair, same string) {
	old := split(recorded)
	now := split(live)
	if len(old) != len(now) {
		return oneDifference(old, now)
	}
	var shared strings.Builder
	var before pair
	for i := range old {
		p := pair{old[i], now[i]}
		isWord := i%2 == 1
		switch {
		case p.recorded == p.live:
			shared.WriteString(p.live + " ")
		case !isWord:
			return oneDifference(old, now)
		case goesOn(before, old[i-1], p):
			pairs[len(pairs)-1].recorded += old[i-1] + p.recorded
			pairs[len(pairs)-1].live += old[i-1] + p.live
		default:
			pairs = append(pairs, p)
		}
		if isWord {
			before = p
		}
	}
	return pairs, shared.String()
}

// goesOn reports whether two differing words in a row are of one value, as in a UUID or a pet name.
func goesOn(a pair, between string, b pair) bool {
	isHex := func(p pair) bool { return p.sameLength() && len(p.live) >= 4 && p.only(hexDigits) }
	return a.recorded != a.live && (between == "-" || between == "_") &&
		(isHex(a) && isHex(b) || a.only(lowers) && b.only(lowers))
}

// oneDifference is differences for values that are not punctuated alike, such as passwords.
func oneDifference(old, now []string) (pairs []pair, same string) {
	for len(old) > 0 && len(now) > 0 && old[0] == now[0] {
		same += old[0] + " "
		old = old[1:]
		now = now[1:]
	}
	for len(old) > 0 && len(now) > 0 && old[len(old)-1] == now[len(now)-1] {
		same += old[len(old)-1] + " "
		old = old[:len(old)-1]
		now = now[:len(now)-1]
	}
	return []pair{{strings.Join(old, ""), strings.Join(now, "")}}, same
}

// isGenerated reports whether each run has made up its side of a pair. same is the rest of the value.
//
// Releases also differ in their own words, such as a default or an API's version. So the less random a pair
// looks, the more else must speak for it: a random resource, and words of the configuration beside it.
func (v *vocabulary) isGenerated(p pair, same string) bool {
	if !v.hasOwn(p.recorded) || !v.hasNew(p.live) || strings.ContainsAny(p.recorded+p.live, " \n\"") {
		return false
	}
	head, tail := p.common()
	inName := v.hasSpelled(same) || v.hasSpelled(p.live[:head]) && head > 1
	if v.makers["pet"] && p.only(lowers+"-_") && (inName || strings.ContainsAny(p.live, "-_")) {
		return true
	}
	if !p.sameLength() {
		return v.makers["integer"] && inName && p.only(digits)
	}
	core := pair{p.recorded[head : len(p.recorded)-tail], p.live[head : len(p.live)-tail]}
	// The digits of a clock or a counter may differ in few places, so the run of them counts.
	const long = 14
	run := len(p.live) - len(strings.TrimRight(p.live[:head], hexDigits+"-")) -
		len(strings.TrimLeft(p.live[len(p.live)-tail:], hexDigits+"-"))
	if core.only(hexDigits+"-") && run >= long {
		return true
	}
	hasDigit := strings.ContainsAny(core.recorded+core.live, digits)
	random := len(v.makers) > 0
	switch length := len(core.live); {
	case v.makers["integer"] && inName && core.only(digits):
		return true
	case 2*core.equalPlaces() > length:
		return false
	case inName:
		return random && length >= 3 || hasDigit && length >= 6
	default:
		return random && (length >= long || length >= 4 && hasDigit && !core.only(digits+"-."))
	}
}

func (p pair) equalPlaces() (count int) {
	for i := range len(p.live) {
		if p.live[i] == p.recorded[i] {
			count++
		}
	}
	return count
}

// A likeness says how a live request differs from a recorded one.
type likeness struct {
	pairs []pair
	// others are the names of the fields that differ in more than generated values.
	others []string
}

// compare puts each differing field down to pairs that accept takes, if it can.
func compare(recorded, live []field, accept func(p pair, same string) bool) (l likeness) {
	old, now := unmatched(recorded, live)
	for _, f := range now {
		var best []pair
		at := none
		for i, candidate := range old {
			if candidate.name != f.name {
				continue
			}
			pairs, same := differences(candidate.value, f.value)
			refused := slices.ContainsFunc(pairs, func(p pair) bool { return !accept(p, same) })
			if !refused && (at == none || sizeOf(pairs) < sizeOf(best)) {
				best = pairs
				at = i
			}
		}
		if at == none {
			l.others = append(l.others, f.name)
			continue
		}
		l.pairs = append(l.pairs, best...)
		old = slices.Delete(old, at, at+1)
	}
	for _, f := range old {
		l.others = append(l.others, f.name)
	}
	slices.Sort(l.others)
	l.others = slices.Compact(l.others)
	return l
}

// sizeOf is how much of a live request has to be taken for generated.
func sizeOf(pairs []pair) (size int) {
	for _, p := range pairs {
		size += len(p.live)
	}
	return size
}
