package progress

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"

	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/wording"
)

const (
	interval  = time.Second / 8
	maxReason = 300
	// The cursor cannot go back to rows that have left the window, so the live
	// area stays short.
	maxRows = 6
)

func (d *Display) animate() {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-d.stop:
			return
		case <-ticker.C:
			d.locked(func() {
				d.draw("")
				if !d.opts.Terminal {
					d.breakSilence(time.Now())
				}
			})
		}
	}
}

// draw prints lines, which end in a line feed, above the live area and brings
// that up to date. It takes one write, so nothing flickers. The cursor stays
// visible, as a killed run could not bring it back.
func (d *Display) draw(lines string) {
	if d.suspended > 0 && !d.closed {
		d.held.WriteString(lines)
		return
	}
	lines = d.held.String() + lines
	d.held.Reset()
	if lines != "" {
		d.lastLine = time.Now()
	}
	live := d.live(time.Now())
	if lines == "" && slices.Equal(live, d.drawn) {
		return
	}
	out := d.erase() + lines
	for _, line := range live {
		out += line + "\n"
	}
	d.drawn = live
	d.write(out)
}

// write ignores errors: progress that cannot be shown is no reason to stop a run.
func (d *Display) write(text string) {
	if text != "" {
		_, _ = io.WriteString(d.w, text)
	}
}

// erase returns the codes that remove the live area.
func (d *Display) erase() string {
	if len(d.drawn) == 0 {
		return ""
	}
	// A window that has become narrower has wrapped what was drawn.
	rows := 0
	width := d.width()
	for _, line := range d.drawn {
		rows += 1 + max(0, ansi.StringWidth(line)-1)/width
	}
	d.drawn = nil
	// Some terminals copy the screen to their history when it is erased from the
	// top left corner, so that cell is erased as part of a line.
	return "\r" + ansi.CursorUp(rows) + ansi.EraseEntireLine +
		ansi.CursorDown(1) + ansi.EraseScreenBelow + ansi.CursorUp(1)
}

func (d *Display) width() int {
	if d.opts.Width != nil {
		if width := d.opts.Width(); width > 0 {
			return width
		}
	}
	return 80
}

// live returns the lines of the live area.
func (d *Display) live(now time.Time) (lines []string) {
	if !d.opts.Terminal || d.closed {
		return nil
	}
	// Writing to the last column makes some terminals wrap.
	width := max(1, d.width()-1)
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	for _, p := range d.probes {
		age := max(0, now.Sub(p.began))
		lines = append(lines, fmt.Sprintf("%c %s %-10s %5ds",
			spinner[int(age/interval)%len(spinner)], padded(p.label), p.activity, int(age.Seconds())))
	}
	for _, dl := range d.downloads {
		lines = append(lines, dl.line(width))
	}
	if n := len(lines); n > maxRows {
		lines = append(lines[:maxRows-1], fmt.Sprintf("  and %d more", n-maxRows+1))
	}
	if len(d.releases) > 0 {
		name := ""
		if width >= 60 {
			name = fit(oneLine(path.Base(d.subject)), 20) + " "
		}
		mark := func(version string) layout.Mark {
			return wording.Mark(cmp.Or(d.verdicts[d.subject+" "+version], d.verdicts[version]))
		}
		style := layout.Style{Color: d.opts.Color, Width: width - ansi.StringWidth(name)}
		lines = append(lines, name+wording.Strip(d.releases, mark).Draw(style))
	}
	for i, line := range lines {
		lines[i] = fit(line, width)
	}
	return lines
}

// line gives up the bar, then the start of the name, before the figures.
func (dl download) line(width int) string {
	figures := humanize.Bytes(uint64(dl.done))
	share := min(1, float64(dl.done)/float64(max(1, dl.total)))
	if dl.total > 0 {
		figures = fmt.Sprintf("%3.0f%% of %s", 100*share, humanize.Bytes(uint64(dl.total)))
	}
	label := dl.label
	room := width - ansi.StringWidth("↓ "+label+" "+figures)
	if room < 0 {
		label = ansi.TruncateLeft(label, 1-room, "…")
	} else if cells := min(room-1, 24); cells >= 5 && dl.total > 0 {
		full := int(share * float64(cells))
		label += " " + strings.Repeat("█", full) + strings.Repeat("░", cells-full)
	}
	return "↓ " + label + " " + figures
}

func fit(text string, width int) string { return ansi.Truncate(text, width, "…") }
