package lab

import (
	"context"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// Prefetch downloads builds ahead of their trials, and drops such downloads of any
// others. The first of the builds is needed, and the rest are likely to be.
func (l *Lab) Prefetch(ctx context.Context, builds []trial.Build) {
	l.noteStaleLists()
	if l.options.Command.Timed {
		return // unpacking a build would slow the run that is being timed
	}
	var wishes []release.PrefetchRequest
	for i, build := range builds {
		if build.Product.Module == "" && l.builds.atHand(build) == "" {
			wish := release.PrefetchRequest{Provider: build.Product.Provider, Version: build.Version, Sure: i == 0}
			wishes = append(wishes, wish)
		}
	}
	l.Catalog.FetchAhead(ctx, wishes)
}

// noteStaleLists tells the user of each list of releases that could not be brought up to date.
func (l *Lab) noteStaleLists() {
	for _, note := range l.Catalog.Notes() {
		l.options.Journal.NoteForNow("%s", note)
	}
}
