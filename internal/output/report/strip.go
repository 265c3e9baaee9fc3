package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// goodSoFar is how a good release is drawn if it was stopped before its end.
const goodSoFar bisect.Verdict = "good so far"

// shown is the verdict whose mark the probe gets.
func (p Probe) shown() bisect.Verdict { return Shown(trial.Verdict{Is: p.Verdict, Cause: p.Cause}) }

// Shown is the verdict whose mark a run gets. It is the run's own, unless that is good and the run was stopped.
func Shown(v trial.Verdict) bisect.Verdict {
	if v.Is == bisect.Good && (v.Cause == trial.AtFence || v.Cause == trial.EndOfRecording) {
		return goodSoFar
	}
	return v.Is
}

// verdicts lists the verdicts, the one that a crowded strip must not lose first.
var verdicts = []bisect.Verdict{bisect.Bad, bisect.Different, bisect.Untestable, goodSoFar, bisect.Good, ""}

// Mark returns the one-column sign of a verdict; "" is a release that was not run.
func Mark(verdict bisect.Verdict, style Style) string {
	sign, look := appearance(verdict)
	return style.paint(look, sign)
}

func appearance(verdict bisect.Verdict) (string, ansi.Style) {
	switch verdict {
	case bisect.Good:
		return "✓", ansi.Style{}.ForegroundColor(ansi.Green)
	case goodSoFar:
		return "~", ansi.Style{}.ForegroundColor(ansi.Green)
	case bisect.Bad:
		return "✗", ansi.Style{}.ForegroundColor(ansi.Red)
	case bisect.Different:
		return "!", ansi.Style{}.ForegroundColor(ansi.Magenta)
	case bisect.Untestable:
		return "?", ansi.Style{}.ForegroundColor(ansi.Yellow)
	}
	return "·", ansi.Style{}.Faint()
}

// A stretch is a number of releases in a row with one verdict.
type stretch struct {
	verdict bisect.Verdict
	length  int
}

// Strip draws releases, oldest first, as one line of marks between the first and
// the last version. It fits style.Width, or 80 columns if that is zero. verdict
// returns "" for a release that was not run.
func Strip(releases []string, verdict func(version string) bisect.Verdict, style Style) string {
	if len(releases) == 0 {
		return ""
	}
	width := max(1, cmp.Or(style.Width, 80))
	left := oneLine(releases[0], maxName) + " "
	right := " " + oneLine(releases[len(releases)-1], maxName)
	if room := width - ansi.StringWidth(left+right); room >= min(len(releases), 16) {
		width = room
	} else {
		left = ""
		right = ""
	}
	cells := make([]bisect.Verdict, len(releases))
	for i, version := range releases {
		cells[i] = verdict(version)
	}
	all := condense(cells, width)
	out := left
	for i, s := range all {
		sign, look := appearance(s.verdict)
		if s.verdict == "" && i > 0 && i+1 < len(all) && all[i-1].verdict == all[i+1].verdict {
			_, look = appearance(all[i-1].verdict) // assumed to agree with both neighbours
		}
		out += style.paint(look, strings.Repeat(sign, s.length))
	}
	return out + right
}

// condense shortens long stretches first, so that a single release that differs
// from its neighbours stays in view.
func condense(cells []bisect.Verdict, width int) []stretch {
	all := stretches(cells)
	if len(cells) <= width {
		return all
	}
	if len(all) > width {
		run := slices.DeleteFunc(slices.Clone(cells), func(v bisect.Verdict) bool { return v == "" })
		if len(run) < len(cells) {
			return condense(run, width)
		}
		worst := make([]bisect.Verdict, width)
		for i := range worst {
			worst[i] = slices.MinFunc(cells[i*len(cells)/width:(i+1)*len(cells)/width], func(a, b bisect.Verdict) int {
				return slices.Index(verdicts, a) - slices.Index(verdicts, b)
			})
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

func stretches(cells []bisect.Verdict) (all []stretch) {
	for i, verdict := range cells {
		if i == 0 || verdict != cells[i-1] {
			all = append(all, stretch{verdict: verdict})
		}
		all[len(all)-1].length++
	}
	return all
}
