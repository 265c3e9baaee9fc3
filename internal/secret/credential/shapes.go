package credential

import (
	"encoding/base64"
	"iter"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A Span is the part of a text from byte Start up to End.
type Span struct{ Start, End int }

// Shapes finds what is a credential whatever stands around it. The spans are in no order and may overlap.
func Shapes(text string) []Span {
	var found []Span
	for _, find := range []func(string) []Span{
		privateKeys, tokens, botTokens, urlLogins, urlParameters, webhooks, authorizations,
	} {
		found = append(found, find(text)...)
	}
	return found
}

// InText finds the credentials in a program's output: the shapes, and the values beside a name such as password.
// Output is mostly prose and quoted code, so such a value must be one word, and no setting.
func InText(text string) []Span {
	const shortest = 6
	found := Shapes(text)
	for a := range assignments(text) {
		if written := text[a.at.Start:a.at.End]; written == a.value {
			// Punctuation, or an escaped quote or line end, may follow a value that has no quotes of its own.
			a.value = strings.TrimRight(upTo(written, `\`), ".,:)")
			a.at.End = a.at.Start + len(a.value)
		}
		if len(a.value) < shortest || a.isExpression || strings.ContainsAny(a.value, " \t") {
			continue
		}
		hint := HintOf(a.name)
		if hint < Key || isCursor(a.name) || isPlaceholder(a.value) || !hint.Fits(a.value) {
			continue
		}
		if looksGenerated(a.value) || !setting(a.value) {
			found = append(found, a.at)
		}
	}
	return found
}

// Runs yields each longest run of bytes that are in, if it has at least shortest bytes.
func Runs(text string, shortest int, in func(byte) bool) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for start := 0; start < len(text); start++ {
			end := start
			for end < len(text) && in(text[end]) {
				end++
			}
			if end-start >= shortest && !yield(Span{start, end}) {
				return
			}
			start = end
		}
	}
}

// LongestKey is more than the text of any private key in use.
const LongestKey = 16 << 10

var (
	keyHeader = lazyregexp.New(`-----BEGIN[A-Z\d\s│]*PRIVATE[\s│]+KEY[A-Z\s│]*-----`)
	keyLine   = lazyregexp.New(`[A-Za-z\d+/]{32}`)
	cutKey    = lazyregexp.New(`^(?:(?:[\s│]|\\+[nr])*(?:[A-Za-z\d+/=]{16,}|(?:Proc-Type|DEK-Info): [\w,-]+))+`)
)

const keyFooter = "-----END"

// privateKeys finds what follows the header of a PEM or PGP private key, also of one that was cut short.
func privateKeys(text string) (found []Span) {
	if !strings.Contains(text, "-----BEGIN") {
		return nil
	}
	for _, header := range keyHeader.FindAllStringIndex(text, -1) {
		start := header[1]
		rest := text[start:min(len(text), start+LongestKey)]
		body, _, whole := strings.Cut(rest, keyFooter)
		if !whole || !keyLine.MatchString(body) {
			body = cutKey.FindString(rest)
		}
		if body != "" {
			found = append(found, Span{start, start + len(body)})
		}
	}
	return found
}

// EndsInsideKey reports whether a private key begins in text and does not end there.
func EndsInsideKey(text string) bool {
	headers := keyHeader.FindAllStringIndex(text, -1)
	return len(headers) > 0 && !strings.Contains(text[headers[len(headers)-1][1]:], keyFooter)
}

func isNameByte(c byte) bool { return isLetter(c) || isDigit(c) || c == '_' || c == '-' || c == '.' }

// isPlaceholder matches what a template or another program's masking leaves in place of a value.
var isPlaceholder = anyOf(`\$[{(].*|\$[A-Z_]+|\{\{.*|<.*>|%[sv]|\*+|x{5}|\[redacted\].*`)

var (
	// header matches the rest of an Authorization header as HTTP, JSON and Go's %v write it.
	header = lazyregexp.New(`^[\\"]*\s?[:=]\s?[\[\\"]*(?i:bearer|basic|token|ssws|apikey|geniekey|negotiate)` +
		`[\s│]+([\w.~+/-]{4,}=*)`)
	// afterScheme matches a word after Bearer or Basic, which may also be prose.
	afterScheme = lazyregexp.New(`^[\s│]+([\w.~+/-]{7,}[\w+/]=*)`)
)

func authorizations(text string) (found []Span) {
	look := func(word string, rest *lazyregexp.Regexp, accept func(string) bool) {
		for at := range indexes(text, word) {
			at += len(word)
			match := rest.FindStringSubmatchIndex(text[at:])
			if match != nil && accept(text[at+match[2]:at+match[3]]) {
				found = append(found, Span{at + match[2], at + match[3]})
			}
		}
	}
	look("uthorization", header, Likely.Fits)
	look("Bearer", afterScheme, looksGenerated)
	look("Basic", afterScheme, func(word string) bool { return strings.Contains(decodeText(word), ":") })
	return found
}

// decodeText returns the text that value holds in base64, or nothing if it holds none.
func decodeText(value string) string {
	const sample = 8
	value = strings.TrimRight(value, "=\r\n")
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		// Most values are no text, which their first bytes show.
		if start, err := encoding.DecodeString(value[:min(len(value), sample)]); err != nil || hasControl(start) {
			continue
		}
		if data, err := encoding.DecodeString(value); err == nil && isText(data) {
			return string(data)
		}
	}
	return ""
}

func hasControl(data []byte) bool {
	return slices.ContainsFunc(data, func(c byte) bool { return c < '\t' || '\r' < c && c < ' ' })
}

// indexes yields each place in text where part begins.
func indexes(text, part string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at += len(part) {
			next := strings.Index(text[at:], part)
			at += next
			if next < 0 || !yield(at) {
				return
			}
		}
	}
}

// nameBefore returns the name that ends at end, if one does.
func nameBefore(text string, end int) string {
	const longest = 64
	start := end
	for start > 0 && isNameByte(text[start-1]) {
		start--
		if end-start > longest {
			return ""
		}
	}
	return text[start:end]
}

// upTo returns text up to the first of the characters in stops.
func upTo(text, stops string) string {
	if end := strings.IndexAny(text, stops); end >= 0 {
		return text[:end]
	}
	return text
}
