// Package journal is how a run speaks: progress lines as it goes, and notes for its report.
// Everything that passes through it has its secrets masked.
package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/internal/progress"
	"github.com/tfbisect/tfbisect/internal/redact"
	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/words"
)

// A Journal belongs to one configuration. It is safe for concurrent use.
type Journal struct {
	*redact.Masker
	display *progress.Display
	prefix  string

	mu    sync.Mutex
	notes []string
}

// New returns a journal that writes to display, which may be nil. Where several share a
// display, prefix tells their lines apart.
func New(display *progress.Display, prefix string) *Journal {
	return &Journal{Masker: redact.New(), display: display, prefix: prefix}
}

// Say shows a line of progress.
func (j *Journal) Say(format string, args ...any) {
	j.display.Say(j.Mask(j.prefix + fmt.Sprintf(format, args...)))
}

// Note adds a caveat to the report and shows it now, once however often it is given.
func (j *Journal) Note(format string, args ...any) {
	text := j.Mask(fmt.Sprintf(format, args...))
	j.mu.Lock()
	defer j.mu.Unlock()
	if !slices.Contains(j.notes, text) {
		j.notes = append(j.notes, text)
		j.Say("Note: %s", text)
	}
}

// NoteAll adds caveats that are already written out.
func (j *Journal) NoteAll(notes []string) {
	for _, note := range notes {
		j.Note("%s", note)
	}
}

// Notes returns the notes so far, masked with every secret learned since.
func (j *Journal) Notes() (notes []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, note := range j.notes {
		notes = append(notes, j.Mask(note))
	}
	return notes
}

// Releases sets the history that the live strip shows, unless the display is shared.
func (j *Journal) Releases(subject string, versions []string) {
	if j.prefix == "" {
		j.display.Releases(subject, versions)
	}
}

// Running shows a probe as under way, until done is called.
func (j *Journal) Running(label string) (done func()) {
	j.display.Started(j.prefix + label)
	return func() { j.display.Finished(j.prefix+label, "", "", 0) }
}

// Verdict shows what a release did.
func (j *Journal) Verdict(label string, verdict trial.Verdict, took time.Duration) {
	j.display.Started(j.prefix + label)
	j.display.Finished(j.prefix+label, report.Shown(verdict), j.Reason(verdict), took)
}

// Reason returns a verdict's reason, fit to be shown.
func (j *Journal) Reason(verdict trial.Verdict) string {
	const most = 500
	return words.Shorten(j.Mask(verdict.Reason), most)
}

// Stream returns a writer for a probe's output, and a function that ends it.
func (j *Journal) Stream(label string) (w io.Writer, done func()) {
	lines := j.display.Stream(j.prefix + label)
	masked := j.Writer(lines)
	return masked, func() { _, _ = masked.Close(), lines.Close() } // a broken display changes no verdict
}

// MaskError hides the secrets in an error that is about to be shown.
func (j *Journal) MaskError(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return errors.New(j.Mask(err.Error()))
}
