package layout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tfbisect/tfbisect/internal/output/inert"
)

// inset is one step of indentation.
const inset = "  "

// Text prints blocks for a terminal.
func Text(blocks []Block, s Style) string { return strings.Join(textOf(blocks, s, ""), "\n") + "\n" }

// Compact prints blocks as plain text with no blank lines between them, as in a section.
func Compact(blocks []Block) string {
	lines := textOf(blocks, Style{}, inset)
	for i, line := range lines {
		lines[i] = strings.TrimPrefix(line, inset)
	}
	return strings.Join(lines, "\n")
}

func textOf(blocks []Block, s Style, indent string) (lines []string) {
	for _, block := range blocks {
		more := block.text(s, indent)
		if indent == "" && len(lines) > 0 && len(more) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, more...)
	}
	return lines
}

// wrapped returns the line behind a prefix, and below it the addresses of its links.
func (l Line) wrapped(s Style, prefix string) (lines []string) {
	var words []string
	for _, span := range l {
		text := inert.Line(span.text, maxSpan)
		switch {
		case span.url != "":
			lines = append(lines, blank(prefix)+inset+inert.Line(span.url, maxSpan))
		case text != "" && span.kind != linkSpan && span.kind != citationSpan:
			words = append(words, text+span.punctuation)
		}
	}
	if len(words) == 0 {
		return lines
	}
	return slices.Insert(lines, 0, s.Wrap(prefix, strings.Join(words, " ")))
}

func painted(paint func(string) string, lines []string) []string {
	for i, line := range lines {
		lines[i] = paint(line)
	}
	return lines
}

func (t Title) text(s Style, indent string) []string {
	return append(painted(s.bold, t.Line.wrapped(s, indent)), t.Subtitle.wrapped(s, indent)...)
}

func (p Paragraph) text(s Style, indent string) []string { return Line(p).wrapped(s, indent) }

func (f Footnote) text(s Style, indent string) []string {
	return painted(s.faint, Line(f).wrapped(s, indent))
}

func (l List) text(s Style, indent string) (lines []string) {
	for _, item := range l.Items {
		lines = append(lines, item.wrapped(s, indent+s.bold(l.Label))...)
	}
	return lines
}

func (c Code) text(s Style, indent string) []string {
	if c.Text == "" {
		return nil
	}
	lines := c.Caption.wrapped(s, indent)
	if indent == "" || len(lines) > 0 {
		indent += inset
	}
	for line := range strings.SplitSeq(inert.Clip(c.Text, c.Limit), "\n") {
		words := strings.TrimLeft(line, " ")
		if c.Language != "" {
			lines = append(lines, indent+line)
		} else if words != "" {
			lines = append(lines, s.Wrap(indent+line[:len(line)-len(words)], words))
		}
	}
	return lines
}

func (t Table) text(s Style, indent string) []string {
	if t.Sketch == nil {
		return nil
	}
	return t.Sketch.text(s, indent)
}

func (c Checklist) text(s Style, indent string) (lines []string) {
	if !c.Flush {
		indent = cmp.Or(indent, inset)
	}
	for _, e := range c.Entries {
		lines = append(lines, e.Line.wrapped(s, indent+e.Mark.Paint(s)+" ")...)
		lines = append(lines, textOf(e.Details, s, indent+inset+inset)...)
	}
	return lines
}

func (c Section) text(s Style, indent string) []string {
	heading := slices.Clone(c.Heading)
	if last := len(heading) - 1; last >= 0 && !strings.HasSuffix(heading[last].text, ".") {
		heading[last] = heading[last].Then(":")
	}
	return append(painted(s.bold, heading.wrapped(s, indent+c.Label)), textOf(c.Body, s, indent+inset)...)
}

func (f Folded) text(s Style, indent string) []string {
	if len(textOf(f.Body, s, indent)) == 0 {
		return nil
	}
	return Section{Heading: Line{Words(f.Summary)}, Body: f.Body}.text(s, indent)
}

func (p Part) text(s Style, indent string) []string     { return textOf(p.Body, s, indent) }
func (o Optional) text(s Style, indent string) []string { return textOf(o, s, indent) }
func (CommentOnly) text(Style, string) []string         { return nil }

// blank returns spaces as wide as text.
func blank(text string) string { return strings.Repeat(" ", ansi.StringWidth(text)) }
