package changelog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/hashicorp/go-version"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Files reads a file of a repository at a branch, a tag or HEAD, its default branch.
// The error is fs.ErrNotExist if there is no such file.
type Files func(ctx context.Context, ref, name string) ([]byte, error)

// A Log is one changelog, of which it reads no more than it needs, and that once.
type Log struct {
	files    Files
	sections []section
	// asked holds the places that have been read, and fault is why no more will be.
	asked map[place]bool
	fault error
}

// In returns the changelog of a repository.
func In(files Files) *Log { return &Log{files: files, asked: map[place]bool{}} }

// ErrNotListed means that a changelog has no heading for any release of a span.
var ErrNotListed = errors.New("it has no heading for that release")

// Mentions returns the lines on a span that name one of the resource types, then those on the whole
// provider, and then the rest of each release that has only a few.
func (l *Log) Mentions(ctx context.Context, span Span, types []string) ([]Line, error) {
	l.reach(ctx, span.Through)
	if span.After != nil && major(span.After) != major(span.Through) {
		l.reach(ctx, span.After)
	}
	listed := func(s section) bool { return span.holds(s.version) || s.version.Equal(span.Through.Core()) }
	switch {
	case slices.ContainsFunc(l.sections, listed):
		return mentions(l.sections, span, types), nil
	case l.fault != nil:
		return nil, l.fault
	}
	return nil, ErrNotListed
}

type place struct{ ref, name string }

var mainPlace = place{"HEAD", "CHANGELOG.md"}

// placesOf returns where a release may be listed. Large providers move older major versions to a file or a branch
// of their own. The release's tag comes last, as some write its section only afterwards.
func placesOf(v *version.Version) []place {
	return []place{
		mainPlace,
		{"HEAD", fmt.Sprintf("CHANGELOG-v%d.md", major(v))},
		{"HEAD", fmt.Sprintf("CHANGELOG_v%d.md", major(v))},
		{fmt.Sprintf("release/%d.x", major(v)), mainPlace.name},
		{"v" + v.String(), mainPlace.name},
	}
}

func major(v *version.Version) int { return v.Segments()[0] }

// reach reads on until a release is listed.
func (l *Log) reach(ctx context.Context, v *version.Version) {
	for _, at := range placesOf(v) {
		if l.fault != nil || lists(l.sections, v) || lists(l.sections, v.Core()) {
			return
		}
		if !l.asked[at] {
			l.asked[at] = true
			l.fault = l.read(ctx, at)
		}
	}
}

func (l *Log) read(ctx context.Context, at place) error {
	data, err := l.files(ctx, at.ref, at.name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	known := map[string]bool{}
	for _, s := range l.sections {
		known[s.version.String()] = true
	}
	for _, s := range parse(string(data)) {
		if !known[s.version.String()] {
			l.sections = append(l.sections, s)
		}
	}
	return err
}
