package replay

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// An Alteration is a write that got the reply to a successful write with another body.
type Alteration struct {
	Request     string       `json:"request"`         // as in a Miss
	Reply       uint64       `json:"reply"`           // the one that it got
	Thing       []uint64     `json:"thing,omitempty"` // as in a Miss
	Differences []Difference `json:"differences"`
}

// A Difference is a field that a write does not send as it was recorded.
type Difference struct {
	Field   string `json:"field"` // empty for a body that has no fields
	Dropped bool   `json:"dropped,omitempty"`
	// Shows is set if the API would have given other replies, as far as the recorded ones tell.
	Shows bool `json:"shows,omitempty"`
}

// IsNamedIn reports whether a text, such as an error or a function's name, has the field's name in any spelling.
func (d Difference) IsNamedIn(text string) bool {
	const shortest = 3
	name := leafOf(d.Field)
	return len(name) >= shortest && strings.Contains(plainName(text), name)
}

// alteredWrite is what a session keeps of an Alteration until the replies that follow it are known.
type alteredWrite struct {
	request  string
	sent     []field
	recorded call
	after    int // how many replies had been taken before its own
}

// alteration holds a write against its reply, and against the reads of the same thing among the later calls.
func (t things) alteration(w alteredWrite, later []call) Alteration {
	a := Alteration{Request: w.request, Reply: uint64(w.recorded.reply), Thing: t.about(w.recorded.shape)}
	replies := t.tape.replyFields(w.recorded)
	for _, c := range later {
		_, isOwn := slices.BinarySearch(a.Thing, uint64(c.reply))
		if c.kind == traffic.Read && (isOwn || a.Thing == nil && c.host == w.recorded.host) {
			replies = append(replies, t.tape.replyFields(c)...)
		}
	}
	a.Differences = differencesOf(w.recorded.outline.fields, w.sent, steady("", replies))
	return a
}

// differencesOf compares a write with the recorded one. It leaves out a field for which the replies
// have just what was sent, as they do when a release begins to spell out the API's default.
func differencesOf(recorded, sent, replies []field) (all []Difference) {
	old, now := unmatched(recorded, sent)
	for _, name := range distinct(slices.Concat(old, now), func(f field) string { return f.name }) {
		isIt := func(f field) bool { return f.name == name }
		leaf := leafOf(name)
		told := valuesAt(replies, leaf)
		lost := slices.DeleteFunc(slices.Clone(old), func(f field) bool { return !isIt(f) || isZero(f.value) })
		d := Difference{Field: name, Dropped: !slices.ContainsFunc(sent, isIt)}
		switch {
		case name == "":
			d.Shows = true
		case len(told) == 0: // a reply may have the value under another name
			d.Shows = slices.ContainsFunc(lost, func(f field) bool { return isEchoed(f.value, replies) })
		case slices.Equal(told, valuesAt(sent, leaf)):
			continue
		default: // to leave a field out mostly means its zero
			d.Shows = !d.Dropped || len(lost) > 0
		}
		all = append(all, d)
	}
	return all
}

func isZero(value string) bool { return value == "" || value == "0" || value == "false" }

// isEchoed goes by the value alone, so it passes over those that any reply may have.
func isEchoed(value string, replies []field) bool {
	return value != "true" && value != "1" && value != "*" &&
		slices.ContainsFunc(replies, func(f field) bool { return strings.EqualFold(f.value, value) })
}

func valuesAt(fields []field, leaf string) []string {
	named := slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return leafOf(f.name) != leaf })
	return distinct(named, func(f field) string { return f.value })
}

func distinct(fields []field, part func(field) string) (texts []string) {
	for _, f := range fields {
		texts = append(texts, part(f))
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// leafOf is the part of a field's name that a request and a reply share, though they nest and spell it differently.
func leafOf(name string) string {
	for _, step := range slices.Backward(strings.Split(name, ".")) {
		if step != "#" && step != "member" && step != "item" {
			return plainName(step)
		}
	}
	return ""
}

var separators = strings.NewReplacer("_", "", "-", "")

func plainName(name string) string { return strings.ToLower(separators.Replace(name)) }
