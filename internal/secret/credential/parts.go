package credential

import (
	"bytes"
	"encoding/json"
	"iter"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// bareLogin matches the login of a proxy or a database that is given without a scheme.
var bareLogin = lazyregexp.New(`^([\w.-]+):([^\s/]+)@[\w(\[][^\s@]*$`)

var memberKinds = wordSet(`group mailto serviceAccount sip smtp SMTP user`)

// isLogin rules out what else has that form: a member such as user:ann@example.com, and an image's tag and digest.
func isLogin(user, host string) bool {
	return !strings.HasPrefix(host, "sha256:") && (!memberKinds[user] || strings.ContainsAny(host, ":/"))
}

// Within returns the credentials inside a value that need not be secret itself: a URL's password, a field of a
// connection string or of a JSON document, a key in a script. The value may be in base64, as user data is.
func Within(value string) []string {
	const shortestEncoded, longestEncoded = 16, 1 << 20
	if shortestEncoded <= len(value) && len(value) <= longestEncoded && !strings.ContainsAny(value, " :.") {
		if decoded := decodeText(value); decoded != "" {
			return Within(decoded)
		}
	}
	var found []string
	add := func(part string) {
		found = append(found, part)
		if unescaped, err := url.PathUnescape(part); err == nil && unescaped != part {
			found = append(found, unescaped)
		}
	}
	for _, span := range Shapes(value) {
		add(value[span.Start:span.End])
	}
	if strings.Contains(value, "@") {
		for _, span := range urlLogins(value) {
			// net/url takes the start of such a password for a port, and quotes that in its error.
			password := value[span.Start:span.End]
			if start := upTo(password, "/?#"); start != password && strings.Trim(start, digits) != "" {
				add(start)
			}
		}
		if m := bareLogin.FindStringSubmatch(value); m != nil && isLogin(m[1], value[len(m[1])+len(m[2])+2:]) {
			add(m[2])
		}
	}
	for a := range assignments(value) {
		hint := HintOf(a.name)
		if a.name == "PWD" { // ODBC's name for a password
			hint = Key
		}
		if hint.Fits(a.value) && !isPlaceholder(a.value) {
			add(a.value)
			if first, _, isList := strings.Cut(a.value, ","); isList { // a comma may end the value, or belong to it
				add(first)
			}
		}
	}
	return found
}

var (
	schemeAndToken  = lazyregexp.New(`^(?i:bearer|basic|token|ssws|apikey|geniekey|negotiate) +(\S+)$`)
	userAndPassword = lazyregexp.New(`^[\w.@-]+:([^\s/]\S*)$`)
)

// Parts returns what a program may take out of a secret and print alone. A part may have parts of its own.
func Parts(secret string) []string {
	// Shorter fields are mostly labels, such as the type of a key file.
	const longField, shortestEncoded = 16, 8
	secret = strings.TrimSpace(secret)
	parts := Within(secret)
	if len(secret) >= shortestEncoded {
		if decoded := decodeText(secret); decoded != "" {
			parts = append(parts, decoded)
		}
	}
	if m := schemeAndToken.FindStringSubmatch(secret); m != nil {
		parts = append(parts, m[1])
	}
	if m := userAndPassword.FindStringSubmatch(secret); m != nil {
		parts = append(parts, m[1])
	}
	for a := range assignments(secret) {
		if looksGenerated(a.value) {
			parts = append(parts, a.value)
		}
	}
	if urlWithPath(secret) {
		_, address, _ := strings.Cut(upTo(secret, "?#"), "://")
		for _, segment := range strings.Split(address, "/")[1:] {
			if looksGenerated(segment) {
				parts = append(parts, segment)
			}
		}
	}
	for field := range jsonStrings(secret) {
		if len(field) >= longField || looksGenerated(field) {
			parts = append(parts, field)
		}
	}
	return parts
}

// jsonStrings yields the strings of a JSON object or array, as far as it is well formed.
func jsonStrings(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
			return
		}
		for tokens := json.NewDecoder(strings.NewReader(text)); ; {
			token, err := tokens.Token()
			if field, isString := token.(string); err != nil || isString && !yield(field) {
				return
			}
		}
	}
}

// An assignment is a name and its value in some text.
type assignment struct {
	name, value string
	// at is where the value is written, inside its quotes if it has any.
	at Span
	// isExpression is set for an unquoted value after " = ", which in source code refers to something else.
	isExpression bool
}

// assignments yields each name=value and "name": value, and of each line that reads
// name: value. Those are the forms of connection strings, queries, scripts, JSON, YAML and HTTP headers.
func assignments(text string) iter.Seq[assignment] {
	return func(yield func(assignment) bool) {
		for at := range len(text) {
			if text[at] != '=' && text[at] != ':' {
				continue
			}
			before := strings.TrimRight(text[:at], " ")
			after := text[at+1:]
			before, quoted := strings.CutSuffix(before, `"`)
			name := nameBefore(before, len(before))
			indent := strings.TrimRight(before[:len(before)-len(name)], " \t-")
			startsLine := indent == "" || strings.HasSuffix(indent, "\n")
			stops := " \t\r\n;&\"'"
			switch {
			case name == "":
				continue
			case quoted:
				stops = " \t\r\n,}]"
			case text[at] == '=' && len(before) < at:
				// Spaces stand around it, so a value may follow after one.
			case text[at] == '=' && strings.HasPrefix(after, " "):
				continue
			case text[at] == ':' && startsLine && strings.HasPrefix(after, " "):
				stops = "\r\n"
			case text[at] == ':':
				continue
			}
			rest := strings.TrimLeft(after, " ")
			value, written := leadingValue(rest, stops)
			start := len(text) - len(rest)
			a := assignment{name: name, value: value, at: Span{start + written.Start, start + written.End}}
			a.isExpression = text[at] == '=' && len(rest) < len(after) && written.Start == 0
			if value != "" && !yield(a) {
				return
			}
		}
	}
}

// leadingValue returns the string that text begins with, without its quotes, or else text up to one of stops.
// It also says where that is written.
func leadingValue(text, stops string) (string, Span) {
	switch {
	case text == "", text == "null", strings.HasPrefix(text, "null,"), strings.HasPrefix(text, "null}"):
		return "", Span{}
	case strings.Contains("{[|>=", text[:1]): // a nested document, whose fields are found in turn
		return "", Span{}
	case text[0] == '\'':
		value := upTo(text[1:], "'\n")
		return value, Span{1, 1 + len(value)}
	case text[0] == '"':
		value := upTo(text[1:], "\"\n")
		if strings.Contains(value, `\`) {
			decoder := json.NewDecoder(strings.NewReader(text))
			if decoder.Decode(&value) == nil { // if it is not JSON, it stays as written
				return value, Span{1, int(decoder.InputOffset()) - 1}
			}
		}
		return value, Span{1, 1 + len(value)}
	}
	value := upTo(text[:min(len(text), LongestKey)], stops)
	return value, Span{0, len(value)}
}

func isText(data []byte) bool {
	isBinary := func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) }
	return utf8.Valid(data) && !bytes.ContainsFunc(data, isBinary)
}
