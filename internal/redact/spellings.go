package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// minField is the shortest string inside a JSON secret that is hidden on its
// own. Shorter ones are mostly labels, such as the type of a key file.
const minField = 16

func trivial(value string) bool {
	value = strings.TrimSpace(value)
	return utf8.RuneCountInString(value) < minLength || strings.EqualFold(value, "true") || strings.EqualFold(value, "false")
}

// spellings returns the ways in which a program may print a secret or a part of it.
func spellings(secret string) []string {
	if trivial(secret) {
		return nil
	}
	all := append(escaped(secret), encoded(secret)...)
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); line != secret && !trivial(line) {
			all = append(all, escaped(line)...)
		}
	}
	if strings.HasPrefix(strings.TrimSpace(secret), "{") {
		for fields := json.NewDecoder(strings.NewReader(secret)); ; {
			token, err := fields.Token()
			if err != nil {
				break
			}
			if field, ok := token.(string); ok && len(field) >= minField {
				all = append(all, spellings(field)...)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func escaped(s string) []string {
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	asJSON := func(escapeHTML bool) string {
		var b strings.Builder
		enc := json.NewEncoder(&b)
		enc.SetEscapeHTML(escapeHTML)
		_ = enc.Encode(s) // any string encodes
		return inner(strings.TrimSpace(b.String()))
	}
	query := url.QueryEscape(s)
	return []string{
		s, inner(strconv.Quote(s)), inner(strconv.QuoteToASCII(s)), asJSON(true), asJSON(false),
		inner(strconv.Quote(asJSON(true))), // a request body inside a quoted error
		query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(s), url.UserPassword("", s).String()[1:],
	}
}

// encoded returns s in base64, alone and at each alignment inside longer data,
// such as the user:password of an Authorization header.
func encoded(s string) []string {
	var all []string
	for _, enc := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		whole := enc.EncodeToString([]byte(s))
		all = append(all, whole, strings.TrimRight(whole, "="))
		for shift := range 3 {
			// Keep the characters that hold no bits of the neighbours.
			text := enc.EncodeToString(append(make([]byte, shift), s...))
			all = append(all, text[(shift*8+5)/6:(shift+len(s))*8/6])
		}
	}
	return all
}
