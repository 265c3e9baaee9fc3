package layout

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A Style describes the terminal that text is written to.
type Style struct {
	Color bool
	Width int // in columns; zero leaves lines unwrapped
}

func (s Style) paint(look ansi.Style, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return look.Styled(text)
}

func (s Style) bold(text string) string  { return s.paint(ansi.Style{}.Bold(), text) }
func (s Style) faint(text string) string { return s.paint(ansi.Style{}.Faint(), text) }

// unbroken matches a word, which goes on to the end of any `command` that begins in it.
var unbroken = lazyregexp.New("(?:`[^`\n]+`|\\S)+")

// WrapLines wraps each line that is too wide. An indented line is code or a
// program's output, and stays as it is.
func (s Style) WrapLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if s.Width > 0 && ansi.StringWidth(line) > s.Width && line == strings.TrimLeft(line, " \t") {
			line = s.Wrap("", line)
		}
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n")
}

// Wrap breaks a line at spaces only, and never within backticks, so that flags, paths, URLs and
// commands can be copied whole. The first line begins with prefix, and the others line up after it.
func (s Style) Wrap(prefix, text string) string {
	indent := ansi.StringWidth(prefix)
	var out strings.Builder
	out.WriteString(prefix)
	column := indent
	for i, word := range unbroken.FindAllString(text, -1) {
		width := ansi.StringWidth(word)
		if i > 0 && s.Width > 0 && column+1+width > s.Width {
			out.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		} else if i > 0 {
			out.WriteByte(' ')
			column++
		}
		out.WriteString(word)
		column += width
	}
	return out.String()
}
