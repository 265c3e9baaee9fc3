package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A page is text in paragraphs.
type page []string

// add makes one paragraph of the lines that are not empty.
func (p *page) add(lines ...string) {
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	if len(lines) > 0 {
		*p = append(*p, strings.Join(lines, "\n"))
	}
}

func (p page) String() string { return strings.Join(p, "\n\n") + "\n" }

func (r *Report) text(s Style) string {
	var p page
	p.add(s.bold(s.Wrap("", r.Finding())))
	if r.LeftBehind != "" {
		p.add(append([]string{s.bold("Left behind:")}, labelled("  ", strings.Split(r.LeftBehind, "\n"), s)...)...)
	}
	if r.Outcome == OtherFailure && r.Expected != nil {
		p.add(sideBySide(r.Expected, r.Failure, s)...)
	} else {
		p.add(symptomLines("  ", r.Failure, r.Changes, s)...)
	}
	p.add(r.scriptLines(s)...)
	if r.hasRange() {
		p.add(r.history(s)...)
	} else if r.Outcome != OtherFailure {
		p.add(r.probeLines(s)...)
	}
	p.add(statementLines("", r.ends(), s)...)
	if advice, hcl := r.workaround(); hcl != "" {
		p.add(s.Wrap("", advice), indent("  ", hcl))
		p.add(statementLines("", r.pinSteps(), s)...)
	}
	p.add(labelled("Note: ", r.caveats(), s)...)
	p.add(labelled("Next: ", r.next(), s)...)
	for _, also := range r.Also {
		p.add(slices.Concat([]string{s.bold(s.Wrap("Also: ", also.Finding()))},
			symptomLines("  ", also.Failure, also.Changes, s), statementLines("  ", also.brief(), s))...)
	}
	p.add(s.faint(s.Wrap("", r.coverage())))
	return p.String()
}

// scriptLines show the end of a script's output, unless the failure was read from it.
func (r *Report) scriptLines(s Style) []string {
	const shown = 12
	if r.ScriptOutput == "" || r.Failure != nil && r.Failure.Kind != failure.Script {
		return nil
	}
	printed := strings.Split(r.ScriptOutput, "\n")
	lines := []string{"  The script printed:"}
	for _, line := range printed[max(0, len(printed)-shown):] {
		lines = append(lines, s.Wrap("    ", oneLine(line, maxReason)))
	}
	return lines
}

// signature returns the lines that tell one failure from another.
func signature(f *failure.Failure) []string {
	if f == nil {
		return nil
	}
	const maxLines = 8
	lines := strings.Split(clip(f.Message, maxMessage/2), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	if len(lines) > maxLines {
		lines = append(lines[:maxLines], "…")
	}
	if len(f.Frames) > 0 {
		where := "in " + path.Base(f.Frames[0])
		if f.RPC != "" {
			where += " (" + f.RPC + ")"
		}
		lines = append(lines, oneLine(where, maxReason))
	}
	if len(f.Addresses) > 0 {
		lines = append(lines, oneLine("with "+list(f.Addresses), maxReason))
	}
	return lines
}

func failureLines(prefix string, f *failure.Failure, s Style) (lines []string) {
	for _, line := range signature(f) {
		lines = append(lines, s.Wrap(prefix, line))
		prefix = strings.Repeat(" ", len(prefix))
	}
	return lines
}

// sideBySide uses columns where the window has room. Elsewhere each message
// stays on one line, where a search finds it.
func sideBySide(expected, found *failure.Failure, s Style) (lines []string) {
	if s.Width < 72 {
		return slices.Concat(failureLines("  Expected: ", expected, s), failureLines("  Found:    ", found, s))
	}
	width := (s.Width - 5) / 2
	column := func(title string, f *failure.Failure) []string {
		wrapped := strings.Join(failureLines("", f, Style{Width: width}), "\n")
		return append([]string{s.bold(title)}, strings.Split(ansi.Hardwrap(wrapped, width, true), "\n")...)
	}
	left := column("Expected", expected)
	right := column("Found", found)
	blank := make([]string, max(len(left), len(right)))
	left = append(left, blank...)
	right = append(right, blank...)
	for i := range blank {
		lines = append(lines, strings.TrimRight("  "+pad(left[i], width)+" │ "+right[i], " "))
	}
	return lines
}

// history returns the strip and a key to the marks in it.
func (r *Report) history(s Style) []string {
	if len(r.Releases) == 0 {
		return nil
	}
	known := map[string]bisect.Verdict{}
	for _, p := range r.Probes {
		known[p.Version] = p.shown()
	}
	width := cmp.Or(s.Width, 80)
	strip := Strip(r.Releases, func(v string) bisect.Verdict { return known[v] }, Style{s.Color, max(1, width-2)})
	lines := []string{"  " + strip, ""}
	for _, key := range []struct {
		verdict bisect.Verdict
		meaning string
	}{
		{bisect.Good, r.goodMeaning()}, {goodSoFar, "works until stopped"}, {bisect.Bad, r.terms().does},
		{bisect.Different, "other failure"}, {bisect.Untestable, "untestable"}, {"", "not run"},
	} {
		if !strings.Contains(strip, Mark(key.verdict, Style{})) {
			continue
		}
		entry := "  " + Mark(key.verdict, s) + " " + s.faint(key.meaning)
		if ansi.StringWidth(lines[len(lines)-1]+entry) > width {
			lines = append(lines, "")
		}
		lines[len(lines)-1] += entry
	}
	return lines
}

// probeLines lists the releases tried, for an answer that has no range to draw.
func (r *Report) probeLines(s Style) (lines []string) {
	const shown = 12
	for _, p := range r.Probes[:min(len(r.Probes), shown)] {
		line := oneLine(p.Version+" "+string(p.Verdict), maxReason)
		if p.Reason != "" && p.Verdict != bisect.Bad {
			line += ": " + oneLine(p.Reason, maxReason)
		}
		lines = append(lines, s.Wrap("  "+Mark(p.shown(), s)+" ", line))
	}
	if more := len(r.Probes) - shown; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	return lines
}

func statementLines(prefix string, all []statement, s Style) (lines []string) {
	for _, st := range all {
		lines = append(lines, s.Wrap(prefix, oneLine(st.text, maxSentence)+" "+st.quote))
		if st.url != "" {
			lines = append(lines, prefix+"  "+oneLine(st.url, maxReason))
		}
	}
	return lines
}

func labelled(label string, sentences []string, s Style) (lines []string) {
	for _, sentence := range sentences {
		lines = append(lines, s.Wrap(s.bold(label), oneLine(sentence, maxSentence)))
	}
	return lines
}

func indent(prefix, text string) string { return prefix + strings.ReplaceAll(text, "\n", "\n"+prefix) }

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}
