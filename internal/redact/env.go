package redact

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// urlPassword also matches what net/url refuses: a list of URLs, a proxy without
// a scheme, a password that is not escaped.
var urlPassword = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`://[^\s:/@]*:([^\s,]+)@|^[^\s:/@]+:([^\s/]+)@|(?i:\bpassword=)([^\s&;]+)`)
})

// AddEnv hides the value of each NAME=VALUE in environ whose name looks secret,
// the password of any URL or connection string in it, and the home folder.
func (m *Masker) AddEnv(environ []string, looksSecret func(name string) bool) {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if name == "HOME" || strings.EqualFold(name, "USERPROFILE") {
			m.addHome(value)
			continue
		}
		if looksSecret(name) {
			m.Add(value)
		}
		for _, match := range urlPassword().FindAllStringSubmatch(value, -1) {
			password := strings.Join(match[1:], "")
			unescaped, _ := url.PathUnescape(password) // empty if it was never escaped
			m.Add(password, unescaped)
		}
	}
}

func (m *Masker) addHome(home string) {
	if home = strings.TrimRight(home, `/\`); !strings.ContainsAny(home, `/\`) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.homes = append(m.homes, slices.Compact([]string{home, strings.ReplaceAll(home, `\`, `\\`), strings.ReplaceAll(home, `\`, "/")})...)
}

// maskHome leaves alone a longer name that only begins like home. A home of one
// element, such as /root, may also be the end of an unrelated path.
func maskHome(text, home string) string {
	inName := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' }
	short := strings.LastIndex(home, "/") == 0
	parts := strings.Split(text, home)
	var out strings.Builder
	out.WriteString(parts[0])
	for i, after := range parts[1:] {
		previous, _ := utf8.DecodeLastRuneInString(parts[i])
		next, _ := utf8.DecodeRuneInString(after)
		if inName(next) || short && inName(previous) {
			out.WriteString(home + after)
		} else {
			out.WriteString("~" + after)
		}
	}
	return out.String()
}
