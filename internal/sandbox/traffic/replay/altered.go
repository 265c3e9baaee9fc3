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
	// Empty is set if one write leaves out what the other sends as false, 0 or "", and no reply has another value.
	// Providers send those for what a configuration does not set.
	Empty bool `json:"empty,omitempty"`
	// Sent stands for a body that the recording holds nothing of, which can only be compared between runs.
	Sent uint64 `json:"sent,omitempty"`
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
	after    int    // how many replies had been taken before its own
	unkept   digest // of a long body, if the recorded call has none
}

// alteration holds a write against its reply, and against the reads of the same thing among the later calls.
func (t things) alteration(w alteredWrite, later []call) Alteration {
	a := Alteration{Request: w.request, Reply: uint64(w.recorded.reply), Thing: t.about(w.recorded.shape)}
	if w.unkept != 0 {
		a.Differences = []Difference{{Sent: uint64(w.unkept)}}
		return a
	}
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
	differing := slices.Concat(old, now)
	for _, name := range distinct(differing, func(f field) string { return f.name }) {
		isIt := func(f field) bool { return f.name == name }
		leaf := leafOf(name)
		told := valuesAt(replies, leaf)
		if name != "" && len(told) > 0 && slices.Equal(told, valuesAt(sent, leaf)) {
			continue
		}
		isSet := func(f field) bool { return isIt(f) && hasContent(f.value) }
		all = append(all, Difference{
			Field:   name,
			Dropped: !slices.ContainsFunc(sent, isIt),
			Empty:   name != "" && !slices.ContainsFunc(differing, isSet) && !slices.ContainsFunc(told, hasContent),
		})
	}
	return all
}

func hasContent(value string) bool { return value != "" && value != "0" && value != "false" }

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
