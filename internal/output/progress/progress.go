// Package progress shows what a run is doing: live on a terminal, and as plain
// lines anywhere else.
package progress

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/wording"
)

// Options describe where a Display writes to.
type Options struct {
	Terminal bool
	Color    bool
	Width    func() int // asked at each redraw; nil or zero means 80 columns
}

// A Display shows progress. It is safe for concurrent use, and a nil Display
// shows nothing. It makes all text inert, but masks no secrets.
type Display struct {
	w    io.Writer
	opts Options
	stop chan struct{}

	mu        sync.Mutex
	subject   string
	releases  []string
	verdicts  map[string]bisect.Verdict
	tallies   map[string]tally
	lastLine  time.Time
	probes    []probe
	downloads []download
	drawn     []string // the live area as it is on the screen
	suspended int
	held      strings.Builder // lines that came while suspended
	closed    bool
}

type probe struct {
	label, activity string
	began           time.Time
}

type download struct {
	label       string
	done, total int64
}

// New returns a Display that writes to w. Close it before writing to the terminal directly.
func New(w io.Writer, opts Options) *Display {
	d := &Display{w: w, opts: opts, stop: make(chan struct{}), verdicts: map[string]bisect.Verdict{}}
	d.tallies = map[string]tally{}
	d.lastLine = time.Now()
	go d.animate()
	return d
}

func (d *Display) locked(change func()) {
	if d == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

// Say prints a line that stays.
func (d *Display) Say(line string) {
	d.locked(func() { d.draw(d.wrapped(line) + "\n") })
}

// Releases sets the history that the strip shows. A probe whose label is one of
// the versions, alone or after the subject, marks it, even if it finished before this call.
func (d *Display) Releases(subject string, versions []string) {
	d.locked(func() {
		if d.subject != "" && d.subject != subject {
			clear(d.verdicts)
		}
		d.subject = subject
		d.releases = slices.Clone(versions)
	})
}

// Started shows a probe as running. Several may share a label.
func (d *Display) Started(label string) {
	d.locked(func() {
		t := d.tallies[label]
		t.runs++
		d.tallies[label] = t
		d.probes = append(d.probes, probe{label, t.activity(), time.Now()})
		if !d.opts.Terminal {
			d.draw(t.announcement(oneLine(label)))
		}
	})
}

// Finished removes one running probe.
func (d *Display) Finished(label string) {
	d.locked(func() {
		if i := slices.IndexFunc(d.probes, func(p probe) bool { return p.label == label }); i >= 0 {
			d.probes = slices.Delete(d.probes, i, i+1)
		}
	})
}

// Verdict prints what a release did, and leaves running probes as they are.
func (d *Display) Verdict(label string, verdict bisect.Verdict, reason string, took time.Duration) {
	d.locked(func() {
		d.verdicts[label] = verdict
		d.tallies[label] = tally{judged: true}
		line := fmt.Sprintf("%s %s %-10s %5.1fs  %s", wording.Mark(verdict).Paint(layout.Style{Color: d.opts.Color}),
			padded(label), verdict, took.Seconds(), fit(oneLine(reason), maxReason))
		line = strings.TrimRight(line, " ")
		if d.opts.Terminal {
			line = fit(line, d.width()-1)
		}
		d.draw(line + "\n")
	})
}

// Download shows that done of total bytes have arrived. A total that is not
// positive is unknown, and a negative done ends the download.
func (d *Display) Download(name, version string, done, total int64) {
	d.locked(func() {
		now := download{oneLine(name + " " + version), done, total}
		switch i := slices.IndexFunc(d.downloads, func(dl download) bool { return dl.label == now.label }); {
		case i >= 0 && done < 0:
			d.downloads = slices.Delete(d.downloads, i, i+1)
		case i >= 0:
			d.downloads[i] = now
		case done >= 0:
			d.downloads = append(d.downloads, now)
			if d.opts.Terminal {
				return
			}
			if total > 0 {
				now.label += " (" + humanize.Bytes(uint64(total)) + ")"
			}
			d.draw("Downloading " + now.label + "\n")
		}
	})
}

// Suspend clears the live area and holds back all output while prompt runs.
func (d *Display) Suspend(prompt func()) {
	d.locked(func() {
		d.write(d.erase())
		d.suspended++
	})
	defer d.locked(func() {
		d.suspended--
		d.draw("")
	})
	prompt()
}

// Close removes the live area for good. Lines can still be printed.
func (d *Display) Close() {
	d.locked(func() {
		if !d.closed {
			d.closed = true
			close(d.stop)
			d.draw("")
		}
	})
}

func oneLine(text string) string { return strings.Join(strings.Fields(inert.Text(text)), " ") }
