package layout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tfbisect/tfbisect/internal/output/inert"
)

// A Mark is a one-column sign for how something went. A crowded strip keeps the greater of two.
type Mark int

// The marks.
const (
	Untried Mark = iota
	Passed
	PassedSoFar
	Undecided
	FailedOtherwise
	Failed
)

var looks = [...]struct {
	sign  string
	style ansi.Style
}{
	Untried:         {"·", ansi.Style{}.Faint()},
	Passed:          {"✓", ansi.Style{}.ForegroundColor(ansi.Green)},
	PassedSoFar:     {"~", ansi.Style{}.ForegroundColor(ansi.Green)},
	Undecided:       {"?", ansi.Style{}.ForegroundColor(ansi.Yellow)},
	FailedOtherwise: {"!", ansi.Style{}.ForegroundColor(ansi.Magenta)},
	Failed:          {"✗", ansi.Style{}.ForegroundColor(ansi.Red)},
}

// Paint returns the sign for a terminal.
func (m Mark) Paint(s Style) string { return s.paint(looks[m].style, looks[m].sign) }

// Span returns the sign as a part of a line.
func (m Mark) Span() Span { return Span{kind: markSpan, text: looks[m].sign} }

// A Strip is one line of marks between the names of the first and the last, and a key to those in it.
type Strip struct {
	First, Last string
	Marks       []Mark
	Key         []Meaning
}

// A Meaning explains a mark.
type Meaning struct {
	Mark Mark
	Text string
}

func (p Strip) text(s Style, indent string) []string {
	if len(p.Marks) == 0 {
		return nil
	}
	indent = cmp.Or(indent, inset)
	width := cmp.Or(s.Width, 80)
	strip := p.Draw(Style{Color: s.Color, Width: max(1, width-len(indent))})
	lines := []string{indent + strip, ""}
	for _, key := range p.Key {
		if !strings.Contains(strip, looks[key.Mark].sign) {
			continue
		}
		entry := inset + key.Mark.Paint(s) + " " + s.faint(key.Text)
		if ansi.StringWidth(lines[len(lines)-1]+entry) > width {
			lines = append(lines, "")
		}
		lines[len(lines)-1] += entry
	}
	return lines
}

// Draw returns the line without the key. It fits style.Width, or 80 columns if that is zero.
func (p Strip) Draw(style Style) string {
	if len(p.Marks) == 0 {
		return ""
	}
	const maxName = 80
	width := max(1, cmp.Or(style.Width, 80))
	left := inert.Line(p.First, maxName) + " "
	right := " " + inert.Line(p.Last, maxName)
	if room := width - ansi.StringWidth(left+right); room >= min(len(p.Marks), 16) {
		width = room
	} else {
		left = ""
		right = ""
	}
	all := condense(p.Marks, width)
	out := left
	for i, s := range all {
		look := looks[s.mark].style
		if s.mark == Untried && i > 0 && i+1 < len(all) && all[i-1].mark == all[i+1].mark {
			look = looks[all[i-1].mark].style // assumed to agree with both neighbours
		}
		out += style.paint(look, strings.Repeat(looks[s.mark].sign, s.length))
	}
	return out + right
}

// A stretch is a number of equal marks in a row.
type stretch struct {
	mark   Mark
	length int
}

// condense shortens long stretches first, so that a single mark that differs
// from its neighbours stays in view.
func condense(cells []Mark, width int) []stretch {
	all := stretches(cells)
	if len(cells) <= width {
		return all
	}
	if len(all) > width {
		run := slices.DeleteFunc(slices.Clone(cells), func(v Mark) bool { return v == Untried })
		if len(run) < len(cells) {
			return condense(run, width)
		}
		worst := make([]Mark, width)
		for i := range worst {
			worst[i] = slices.Max(cells[i*len(cells)/width : (i+1)*len(cells)/width])
		}
		return stretches(worst)
	}
	// Each stretch keeps one cell, and the spare ones are shared out by length.
	spare := width - len(all)
	rest := len(cells) - len(all)
	for i, s := range all {
		share := (s.length - 1) * spare / max(1, rest)
		all[i].length = 1 + share
		spare = spare - share
		rest = rest - (s.length - 1)
	}
	return all
}

func stretches(cells []Mark) (all []stretch) {
	for i, mark := range cells {
		if i == 0 || mark != cells[i-1] {
			all = append(all, stretch{mark: mark})
		}
		all[len(all)-1].length++
	}
	return all
}
