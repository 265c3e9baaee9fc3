package shareable

import (
	"html"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// An edit puts text in the place of the bytes from start up to end. Lists of them are in order, and do not overlap.
// Working by edits leaves every other byte as it was spelled, which matters wherever a document is compared as text.
type edit struct {
	start, end int
	text       string
}

func apply(text string, edits []edit) string {
	var out strings.Builder
	done := 0
	for _, e := range edits {
		out.WriteString(text[done:e.start])
		out.WriteString(e.text)
		done = e.end
	}
	return out.String() + text[done:]
}

// change is the edit that turns a whole text into another.
func change(from, to string) []edit {
	if from == to {
		return nil
	}
	return []edit{{0, len(from), to}}
}

// appendAt adds the edits of a part that begins at offset.
func appendAt(edits []edit, offset int, more []edit) []edit {
	for _, e := range more {
		edits = append(edits, edit{e.start + offset, e.end + offset, e.text})
	}
	return edits
}

// A claim decides whether a match is of its kind, and if so returns its edits.
type claim func(match string) (edits []edit, claimed bool)

// split offers each span of text to inside, and hands what that does not claim to outside.
func split(text string, spans [][]int, inside claim, outside func(string) []edit) (edits []edit) {
	done := 0
	for _, span := range spans {
		if own, claimed := inside(text[span[0]:span[1]]); claimed {
			edits = appendAt(edits, done, outside(text[done:span[0]]))
			edits = appendAt(edits, span[0], own)
			done = span[1]
		}
	}
	return appendAt(edits, done, outside(text[done:]))
}

// An escaping is one way of spelling a text inside another.
type escaping struct {
	sequence *lazyregexp.Regexp
	decode   func(sequence string) string
	// encode need only know the characters of made-up values: letters, digits and those of wrapped base64.
	encode func(string) string
}

var (
	inJSON = escaping{
		lazyregexp.New(`\\u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}|\\u[[:xdigit:]]{4}|\\.`),
		decodeBackslash, encodeBackslash,
	}
	inHCL = escaping{
		lazyregexp.New(`\\u[[:xdigit:]]{4}|\\U[[:xdigit:]]{8}|\\.|\$\$\{|%%\{`), decodeBackslash, encodeBackslash,
	}
	inXML = escaping{lazyregexp.New(`&#?\w+;`), html.UnescapeString, strings.NewReplacer("\r", "&#13;").Replace}
	// inProse holds the sequences of JSON and XML that can be told in a text which only quotes such a document.
	inProse = escaping{
		lazyregexp.New(`\\u[[:xdigit:]]{4}|&(?:amp|lt|gt|quot|apos|#\d+|#x[[:xdigit:]]+);`),
		decodeQuoted, func(text string) string { return text },
	}
	inURL  = escaping{lazyregexp.New(`%[[:xdigit:]]{2}`), decodePercent, url.QueryEscape}
	inForm = escaping{lazyregexp.New(`%[[:xdigit:]]{2}|\+`), decodePercent, url.QueryEscape}

	encodeBackslash = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace
)

func decodeBackslash(sequence string) string {
	if len(sequence) == len(`\ud83d\ude00`) {
		high, _ := strconv.ParseUint(sequence[2:6], 16, 16)
		low, _ := strconv.ParseUint(sequence[8:], 16, 16)
		return string(utf16.DecodeRune(rune(high), rune(low)))
	}
	if text, err := strconv.Unquote(`"` + sequence + `"`); err == nil && sequence[0] == '\\' {
		return text
	}
	return sequence[1:]
}

func decodeQuoted(sequence string) string {
	if sequence[0] == '&' {
		return html.UnescapeString(sequence)
	}
	return decodeBackslash(sequence)
}

func decodePercent(sequence string) string {
	text, _ := url.QueryUnescape(sequence) // the pattern admits only what is valid
	return text
}

// through edits the text that raw spells.
func (e escaping) through(raw string, inner func(string) []edit) []edit {
	var text strings.Builder
	offsets := make([]int, 0, len(raw)+1) // in raw, of each byte of text
	done := 0
	copyUpTo := func(end int) {
		text.WriteString(raw[done:end])
		for ; done < end; done++ {
			offsets = append(offsets, done)
		}
	}
	for _, span := range e.sequence.FindAllStringIndex(raw, -1) {
		copyUpTo(span[0])
		decoded := e.decode(raw[span[0]:span[1]])
		text.WriteString(decoded)
		for range len(decoded) {
			offsets = append(offsets, span[0])
		}
		done = span[1]
	}
	copyUpTo(len(raw))
	offsets = append(offsets, len(raw))

	edits := inner(text.String())
	for i, inText := range edits {
		edits[i] = edit{offsets[inText.start], offsets[inText.end], e.encode(inText.text)}
	}
	return edits
}
