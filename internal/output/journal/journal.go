// Package journal is how a run speaks: progress lines as it goes, and notes for its report.
// Everything that passes through it has its secrets masked, but for format strings, which must be constants.
package journal

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/internal/output/progress"
	"github.com/tfbisect/tfbisect/internal/output/wording"
	"github.com/tfbisect/tfbisect/internal/secret/redact"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// A Journal belongs to one configuration. It is safe for concurrent use.
type Journal struct {
	*redact.Masker
	display *progress.Display
	prefix  string

	mu    sync.Mutex
	notes []note
	// several is set if there is more than one provider.
	several bool
	cli     string // Terraform or OpenTofu
}

// New returns a journal that writes to display, which may be nil. Where several share a
// display, prefix tells their lines apart.
func New(display *progress.Display, prefix string) *Journal {
	return &Journal{Masker: redact.New(), display: display, prefix: prefix}
}

// Say shows a line of progress.
func (j *Journal) Say(format string, args ...any) {
	j.display.Say(j.Mask(j.prefix) + sentence{format, args}.masked(j.Masker))
}

// Note adds a caveat to the report and shows it now, once however often it is given.
func (j *Journal) Note(format string, args ...any) { j.add(note{sentence: sentence{format, args}}) }

// NoteForNow is Note for a caveat that may have ceased to hold when the run is resumed.
func (j *Journal) NoteForNow(format string, args ...any) { j.add(note{sentence{format, args}, true}) }

type note struct {
	sentence
	forNow bool
}

func (j *Journal) add(n note) {
	text := n.masked(j.Masker)
	j.mu.Lock()
	defer j.mu.Unlock()
	if !slices.ContainsFunc(j.notes, func(old note) bool { return old.masked(j.Masker) == text }) {
		j.notes = append(j.notes, n)
		j.display.Say(j.Mask(j.prefix) + "Note: " + text)
	}
}

// NoteAll adds caveats that are already written out.
func (j *Journal) NoteAll(notes []string) {
	for _, note := range notes {
		j.Note("%s", note)
	}
}

// Notes returns the notes so far, masked with every secret learned since.
func (j *Journal) Notes() []string { return j.masked(true) }

// LastingNotes returns those of the notes that a resumed run is to repeat.
func (j *Journal) LastingNotes() []string { return j.masked(false) }

func (j *Journal) masked(all bool) (notes []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, n := range j.notes {
		if all || !n.forNow {
			notes = append(notes, n.masked(j.Masker))
		}
	}
	return notes
}

// Releases sets the history that the live strip shows, unless the display is shared.
func (j *Journal) Releases(subject string, versions []string) {
	if j.prefix == "" {
		j.display.Releases(subject, versions)
	}
}

// NameProviders makes each line about a release say whose it is. Call it before anything runs.
func (j *Journal) NameProviders(cli string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.several = true
	j.cli = cli
}

// Title is the label of a run of a build as progress shows it. A label that is only the build's
// version gets a name before it, where it could be taken for another's.
func (j *Journal) Title(build trial.Build, label string) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case !j.several || label != build.String():
		return label
	case build.Product.IsProvider():
		return build.Product.Provider.ForDisplay() + " " + label
	}
	return cmp.Or(build.Product.Module, j.cli) + " " + label
}

// Running shows a probe as under way, until done is called.
func (j *Journal) Running(label string) (done func()) {
	j.display.Started(j.prefix + label)
	return func() { j.display.Finished(j.prefix + label) }
}

// Verdict shows what a build did.
func (j *Journal) Verdict(build trial.Build, label string, verdict trial.Verdict, took time.Duration) {
	j.display.Verdict(j.prefix+j.Title(build, label), wording.Shown(verdict), j.Reason(verdict), took)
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
	return masked, func() { // a broken display changes no verdict
		_ = masked.Close()
		_ = lines.Close()
	}
}

// MaskError hides the secrets in an error that is about to be shown.
func (j *Journal) MaskError(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return errors.New(j.Mask(err.Error()))
}
