// Package inert keeps text from a provider or a configuration from acting on a terminal.
package inert

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Text makes foreign text inert for a terminal. It drops escape sequences, and
// shows other control, bidirectional and invisible characters as U+FFFD. Line
// feeds and tabs stay.
func Text(text string) string {
	lines := strings.Split(strings.ToValidUTF8(text, "\uFFFD"), "\n")
	for i, line := range lines {
		if strings.Contains(line, "\x1b") {
			line = ansi.Strip(line)
		}
		lines[i] = strings.Map(func(r rune) rune {
			if Active(r) {
				return unicode.ReplacementChar
			}
			return r
		}, strings.TrimRight(line, "\r"))
	}
	return strings.Join(lines, "\n")
}

// Active reports whether r changes how other text is shown, or hides itself.
// The two joiners are part of ordinary spelling in several scripts.
func Active(r rune) bool {
	if r <= unicode.MaxASCII {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	return r != '\u200c' && r != '\u200d' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

// Clip makes text inert and cuts it to about limit bytes.
func Clip(text string, limit int) string {
	if len(text) > 4*limit {
		text = text[:4*limit] + "…" // leaves room for escapes, and spares cleaning a flood
	}
	text = Text(text)
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return text
}

// Line is Clip for a place that has no room for line breaks.
func Line(text string, limit int) string {
	return strings.Join(strings.Fields(Clip(text, limit)), " ")
}
