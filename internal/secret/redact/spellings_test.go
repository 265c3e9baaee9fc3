package redact

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// escaped returns the ways in which Go's libraries, Python and shells quote or escape s.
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
		html.EscapeString(s), strings.NewReplacer(`\`, `\\`, "'", `\'`, "\n", `\n`).Replace(s),
		strings.NewReplacer(`\`, `\\`, " ", `\ `, "&", `\&`, "<", `\<`).Replace(s),
		strings.ReplaceAll(s, "'", `'\''`), strings.ReplaceAll(s, "'", `'"'"'`), strings.ReplaceAll(s, "'", "''"),
	}
}

func TestEverySpellingIsMasked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// The ends are letters that no spelling changes, and that are no hex digits.
		secret := rapid.StringMatching(`[g-m][a-f0-9nu%+/\\"'<&:@=é😀\x00\t\n ]{0,80}[g-m]{3}`).Draw(t, "secret")
		m := New()
		m.Add(secret)
		for _, spelling := range escaped(secret) {
			if got := m.Mask("(" + spelling + ")"); got != "("+marker+")" {
				t.Fatalf("%s became %s", spelling, got)
			}
		}
		before := rapid.StringMatching(`[a-z:]{0,5}`).Draw(t, "before")
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding, base64.RawStdEncoding} {
			for _, data := range []string{secret, before + secret, before + secret + before} {
				spelling := encoding.EncodeToString([]byte(data))
				if got := m.Mask("(" + spelling + ")"); got != "("+marker+")" {
					t.Fatalf("%s became %s", spelling, got)
				}
			}
		}
	})
}

func TestAnyTextCanBeMasked(t *testing.T) {
	fragments := []string{
		`\`, `\u`, `\ud83d`, `\ude00`, `\x`, "%", "%c3", "%a9", "+", "=", ":", "@", "://", "?sig=",
		"é", "\xff", " ", "│", "\n", `"`, "abcd", "YWJjZA", "password", "Bearer ",
		"-----BEGIN PRIVATE KEY-----", "{", "'", "&", "&amp;", "#", ";",
	}
	join := func(parts []string) string { return strings.Join(parts, "") }
	texts := rapid.Map(rapid.SliceOf(rapid.SampledFrom(fragments)), join)
	rapid.Check(t, func(t *rapid.T) {
		m := New()
		m.Add("abcd", texts.Draw(t, "secret"))
		if got := m.Mask(texts.Draw(t, "text")); strings.Contains(got, "abcd") {
			t.Fatalf("the secret is in %q", got)
		}
	})
}
