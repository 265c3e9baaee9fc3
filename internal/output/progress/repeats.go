package progress

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
)

// longestSilence is how long a log may go without a line while something runs.
const longestSilence = 30 * time.Second

// A tally counts a label's runs since its verdict, or since the first if it has none.
type tally struct {
	runs   int
	judged bool
}

// activity says in a word or two what the latest run is for.
func (t tally) activity() string {
	switch {
	case t.runs > 1:
		return fmt.Sprint("run ", t.runs)
	case t.judged:
		return "confirming"
	}
	return "running"
}

// announcement is the line that a log gets as the latest run begins. Most runs get none.
func (t tally) announcement(label string) string {
	switch {
	case t.runs == 1 && t.judged:
		return "Confirming " + label + "\n"
	case slices.Contains([]int{2, 10, 100, 1000}, t.runs):
		return fmt.Sprintf("Running %s again (run %d)\n", label, t.runs)
	}
	return ""
}

// breakSilence tells a log what is running, if it has heard nothing for long.
func (d *Display) breakSilence(now time.Time) {
	if len(d.probes) == 0 || d.suspended > 0 || now.Sub(d.lastLine) < longestSilence {
		return
	}
	var running []string
	for _, p := range d.probes {
		seconds := int(now.Sub(p.began).Seconds())
		running = append(running, fmt.Sprintf("%s (%s, %ds)", oneLine(p.label), p.activity, seconds))
	}
	d.draw("Waiting for " + strings.Join(running, ", ") + "\n")
}

// padded lines up labels that differ only in their last word, the version.
func padded(label string) string {
	label = oneLine(label)
	version := label[strings.LastIndex(label, " ")+1:]
	return label + strings.Repeat(" ", max(0, 8-ansi.StringWidth(version)))
}

// wrapped makes a line inert, and fits it to a terminal.
func (d *Display) wrapped(line string) string {
	line = inert.Text(line)
	if d.opts.Terminal {
		return layout.Style{Width: d.width() - 1}.WrapLines(line)
	}
	return line
}
