package redact

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"html"
	"io"
	"iter"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
)

// A reading is a text with some escaping undone. Secrets are looked for in each reading of a text, which takes
// far less memory than keeping each way to escape each secret.
type reading struct {
	text   string
	source *reading // nil for the text as it was given
	shifts []shift
}

// A shift says that byte at of a reading, and those after it, came from byte from of its source.
type shift struct{ at, from int }

// A decoder says what the start of text stands for, and how many bytes that takes: 0 if it stands for itself.
type decoder func(text string) (meaning string, size int)

// readings returns text itself, and each other reading that differs from it.
func readings(text string) []*reading {
	given := &reading{text: text}
	all := []*reading{given}
	add := func(source *reading, trigger string, decode decoder) *reading {
		if !strings.Contains(source.text, trigger) {
			return source
		}
		r := source.decoded(decode)
		if r != source {
			all = append(all, r)
		}
		return r
	}
	if unquoted := add(given, `\`, backslashEscape); unquoted != given {
		add(unquoted, `\`, backslashEscape) // a request's body inside a quoted error
	}
	add(given, "'", shellQuote)
	add(given, "&", entity)
	add(given, "%", percentEscape)
	add(given, "+", queryEscape)
	return all
}

// decoded returns r itself if decode changes nothing.
func (r *reading) decoded(decode decoder) *reading {
	var out strings.Builder
	var shifts []shift
	done := 0
	for at := 0; at < len(r.text); {
		meaning, size := decode(r.text[at:])
		if size == 0 {
			at++
			continue
		}
		if done == 0 {
			out.Grow(len(r.text))
		}
		out.WriteString(r.text[done:at])
		out.WriteString(meaning)
		at += size
		done = at
		if size != len(meaning) {
			shifts = append(shifts, shift{out.Len(), at})
		}
	}
	if done == 0 {
		return r
	}
	out.WriteString(r.text[done:])
	return &reading{text: out.String(), source: r, shifts: shifts}
}

// origin returns the part of the given text that a part of the reading came from.
func (r *reading) origin(span credential.Span) credential.Span {
	for ; r.source != nil; r = r.source {
		span = credential.Span{Start: r.inSource(span.Start), End: r.inSource(span.End)}
	}
	return span
}

func (r *reading) inSource(at int) int {
	after := sort.Search(len(r.shifts), func(i int) bool { return r.shifts[i].at > at })
	if after == 0 {
		return at
	}
	return r.shifts[after-1].from + at - r.shifts[after-1].at
}

// wrapping makes one space of each run of white space, with the bar that Terraform draws beside a diagnostic.
func wrapping(text string) (meaning string, size int) {
	if ' ' < text[0] && text[0] < utf8.RuneSelf {
		return "", 0
	}
	size = len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '│' }))
	if text[:size] == " " {
		return "", 0
	}
	return " ", size
}

func squeeze(text string) string { return (&reading{text: text}).decoded(wrapping).text }

// backslashEscape reads the escapes of Go and JSON, and a backslash before any other punctuation, as Python, Ruby
// and shells write it.
func backslashEscape(text string) (meaning string, size int) {
	if text[0] != '\\' {
		return "", 0
	}
	if len(text) > 1 && strings.Contains(punctuation, text[1:2]) {
		return text[1:2], 2
	}
	high := codeUnit(text)
	low := codeUnit(text[min(6, len(text)):])
	if utf16.IsSurrogate(high) && low != 0 {
		return string(utf16.DecodeRune(high, low)), 12
	}
	r, multibyte, rest, err := strconv.UnquoteChar(text, '"')
	switch {
	case err != nil:
		return "", 0
	case multibyte:
		return string(r), len(text) - len(rest)
	}
	return string([]byte{byte(r)}), len(text) - len(rest)
}

const punctuation = " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

// codeUnit returns the number of the \uXXXX that text begins with, or 0.
func codeUnit(text string) rune {
	if len(text) < 6 || !strings.HasPrefix(text, `\u`) {
		return 0
	}
	unit, _ := strconv.ParseUint(text[2:6], 16, 16)
	return rune(unit)
}

// shellQuote reads the ways to put a quote inside single quotes, in shells and in SQL or YAML.
func shellQuote(text string) (meaning string, size int) {
	for _, spelling := range []string{`'\''`, `'"'"'`, `''`} {
		if strings.HasPrefix(text, spelling) {
			return "'", len(spelling)
		}
	}
	return "", 0
}

// entity reads the escapes of XML and HTML.
func entity(text string) (meaning string, size int) {
	const longest = len("&#x10ffff;")
	if text[0] != '&' {
		return "", 0
	}
	spelling := text[:strings.IndexByte(text[:min(len(text), longest)], ';')+1]
	meaning = html.UnescapeString(spelling)
	if meaning == spelling {
		return "", 0
	}
	return meaning, len(spelling)
}

func percentEscape(text string) (meaning string, size int) {
	if text[0] != '%' || len(text) < 3 {
		return "", 0
	}
	decoded, err := hex.DecodeString(text[1:3])
	if err != nil {
		return "", 0
	}
	return string(decoded), 3
}

func queryEscape(text string) (meaning string, size int) {
	if text[0] == '+' {
		return " ", 1
	}
	return percentEscape(text)
}

// base64Readings yields each run of text that may be base64, with its padding, and what it decodes to. Other
// characters may precede the data, so a run is read from each of its first four.
func base64Readings(text string) iter.Seq2[credential.Span, string] {
	const shortest = (minLength*8 + 5) / 6
	toStandard := strings.NewReplacer("-", "+", "_", "/")
	return func(yield func(credential.Span, string) bool) {
		var data []byte
		for span := range credential.Runs(text, shortest, isBase64) {
			run := []byte(toStandard.Replace(text[span.Start:span.End]))
			span.End = len(text) - len(strings.TrimLeft(text[span.End:], "="))
			for skip := 0; skip < 4 && len(run)-skip >= shortest; skip++ {
				// The only error is a last character that completes no byte.
				data, _ = base64.RawStdEncoding.AppendDecode(data[:0], run[skip:])
				if !yield(span, string(data)) {
					return
				}
			}
		}
	}
}

func isBase64(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '/' <= c && c <= '9' || c == '+' || c == '-' || c == '_'
}

// hexReadings yields each run of hexadecimal digits, and what it decodes to from its first and its second.
func hexReadings(text string) iter.Seq2[credential.Span, string] {
	return func(yield func(credential.Span, string) bool) {
		var data []byte
		for span := range credential.Runs(text, 2*minLength, isHex) {
			for skip := range 2 {
				// The only error is a last digit that completes no byte.
				data, _ = hex.AppendDecode(data[:0], []byte(text[span.Start+skip:span.End]))
				if !yield(span, string(data)) {
					return
				}
			}
		}
	}
}

func isHex(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F' }

// gunzipped returns data unpacked as far as it goes, if it is in gzip's format, as cloud-init's user data often is.
func gunzipped(data string) string {
	const magic, most = "\x1f\x8b", 4 << 20
	if !strings.HasPrefix(data, magic) {
		return data
	}
	reader, err := gzip.NewReader(strings.NewReader(data))
	if err != nil {
		return data
	}
	unpacked, _ := io.ReadAll(io.LimitReader(reader, most)) // it may have been cut short
	return string(unpacked)
}

// endsInText tells decoded text from noise. Its start does not tell, as other characters may precede the data.
func endsInText(data string) bool {
	const sample = 16
	isBinary := func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r) }
	if len(data) < sample {
		return false
	}
	start := len(data) - sample
	for start > 0 && start > len(data)-sample-utf8.UTFMax && !utf8.RuneStart(data[start]) {
		start--
	}
	return !strings.ContainsFunc(data[start:], isBinary)
}
