package credential

import (
	"bytes"
	"encoding/json"
	"iter"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tfbisect/tfbisect/internal/lazyregexp"
)

// bareLogin matches the login of a proxy or a database that is given without a scheme.
var bareLogin = lazyregexp.New(`^([\w.-]+):([^\s/]+)@[\w(\[][^\s@]*$`)

var memberKinds = wordSet(`group mailto serviceAccount sip smtp SMTP user`)

// isLogin rules out what else has that form: a member such as user:ann@example.com, and an image's tag and digest.
func isLogin(user, host string) bool {
	return !strings.HasPrefix(host, "sha256:") && (!memberKinds[user] || strings.ContainsAny(host, ":/"))
}

// Within returns the credentials inside a value that need not be secret itself: a URL's password, a field of a
// connection string or of a JSON document, a key in a script.
func Within(value string) []string {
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
		if m := bareLogin.FindStringSubmatch(value); m != nil && isLogin(m[1], value[len(m[1])+len(m[2])+2:]) {
			add(m[2])
		}
	}
	for name, field := range assignments(value) {
		hint := HintOf(name)
		if name == "PWD" { // ODBC's name for a password
			hint = Key
		}
		if hint.Fits(field) && !isPlaceholder(field) {
			add(field)
			if first, _, isList := strings.Cut(field, ","); isList { // a comma may end the value, or belong to it
				add(first)
			}
		}
	}
	return found
}

var (
	schemeAndToken  = lazyregexp.New(`^(?i:bearer|basic|token|ssws|apikey|negotiate) +(\S+)$`)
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
	for _, field := range assignments(secret) {
		if looksGenerated(field) {
			parts = append(parts, field)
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

// assignments yields the name and value of each name=value and "name": value, and of each line that reads
// name: value. Those are the forms of connection strings, queries, scripts, JSON, YAML and HTTP headers.
func assignments(text string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for at := range len(text) {
			if text[at] != '=' && text[at] != ':' {
				continue
			}
			before, after := strings.TrimRight(text[:at], " "), text[at+1:]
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
			if value := leadingValue(strings.TrimLeft(after, " "), stops); value != "" && !yield(name, value) {
				return
			}
		}
	}
}

// leadingValue returns the string that text begins with, without its quotes, or else text up to one of stops.
func leadingValue(text, stops string) string {
	switch {
	case text == "", text == "null", strings.HasPrefix(text, "null,"), strings.HasPrefix(text, "null}"):
		return ""
	case strings.Contains("{[|>=", text[:1]): // a nested document, whose fields are found in turn
		return ""
	case text[0] == '\'':
		return upTo(text[1:], "'\n")
	case text[0] == '"':
		value := upTo(text[1:], "\"\n")
		if strings.Contains(value, `\`) {
			_ = json.NewDecoder(strings.NewReader(text)).Decode(&value) // if it is not JSON, it stays as written
		}
		return value
	}
	return upTo(text[:min(len(text), LongestKey)], stops)
}

func isText(data []byte) bool {
	isBinary := func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) }
	return utf8.Valid(data) && !bytes.ContainsFunc(data, isBinary)
}
