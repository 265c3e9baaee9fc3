package redact

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
)

// AddEnv hides the value of each NAME=VALUE in environ whose name looks secret,
// unless it is a plain setting or a path. It also hides the credentials inside
// any value, such as a URL's password, and the home directory.
func (m *Masker) AddEnv(environ []string, looksSecret func(name string) bool) {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if name == "HOME" || strings.EqualFold(name, "USERPROFILE") {
			m.addHome(value)
			continue
		}
		hint := credential.HintOf(name)
		if looksSecret(name) {
			hint = max(hint, credential.Likely)
		}
		if hint.Fits(value) && len(value) > 1 { // one character is a switch
			m.Add(value)
		} else {
			m.Add(credential.Within(value)...)
		}
	}
}

func (m *Masker) addHome(home string) {
	home = strings.TrimRight(home, `/\`)
	if !strings.ContainsAny(home, `/\`) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	spellings := []string{home, strings.ReplaceAll(home, `\`, `\\`), strings.ReplaceAll(home, `\`, "/")}
	m.homes = append(m.homes, slices.Compact(spellings)...)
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
