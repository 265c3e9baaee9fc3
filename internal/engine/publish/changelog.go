package publish

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/builds/changelog"
	"github.com/tfbisect/tfbisect/internal/output/journal"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// Limits on what is quoted for one end of a range, which may span a hundred releases.
const (
	mostLines   = 50
	longestLine = 2000
)

// Changelog returns what a changelog mentions at each end of a finding's range.
// The error is about the first end that it could not be read for.
func Changelog(ctx context.Context, j *journal.Journal, log *changelog.Log, r *report.Report) (
	quoted []report.ChangelogLine, err error,
) {
	for _, end := range endsOf(r) {
		lines, unread := log.Mentions(ctx, end.span, typesIn(r.Failure.Addresses))
		if unread != nil && err == nil {
			err = fmt.Errorf("%s: %w", end.span.Through, unread)
		}
		for _, line := range lines[:min(len(lines), mostLines)] {
			text := words.Shorten(j.Mask(line.Text), longestLine)
			quoted = append(quoted, report.ChangelogLine{Version: line.Version, Text: text, End: end.which})
		}
	}
	return quoted, err
}

type end struct {
	which report.End
	span  changelog.Span
}

// endsOf returns the releases that may have brought a failure, and those that may have ended it. They reach to the
// nearest release that was seen to lack it, and so take in those that could not be run or that a mirror lacks.
func endsOf(r *report.Report) (ends []end) {
	if r.Outcome != report.Found || !r.HasRange() || r.Failure == nil {
		return nil
	}
	first := parsed(*r.Introduced)
	last := parsed(*r.LastBad)
	if first == nil || last == nil {
		return nil
	}
	var before, after *version.Version
	for _, p := range r.Probes {
		switch v := parsed(p.Version); {
		case v == nil || p.Verdict != bisect.Good && p.Verdict != bisect.Different:
		case v.LessThan(first):
			before = v
		case v.GreaterThan(last) && after == nil:
			after = v
		}
	}
	// Where a flag kept the search from older releases, nothing says that the failure begins here.
	if before != nil || *r.Before != report.Bounded {
		ends = append(ends, end{report.Beginning, changelog.Span{After: before, Through: first}})
	}
	if after != nil {
		ends = append(ends, end{report.Ending, changelog.Span{After: last, Through: after}})
	}
	return ends
}

// parsed returns nil for a build that is no release.
func parsed(name string) *version.Version {
	v, _ := version.NewVersion(name)
	return v
}

var (
	resourceAddress = lazyregexp.New(`^(?:module\.[^.]+\.)*(?:(?:data|ephemeral|action|list)\.)?([^.]+)\.[^.]+$`)
	notTypes        = []string{"module", "output", "var", "local"}
)

// typesIn returns the types of the resources among some addresses.
func typesIn(addresses []string) (types []string) {
	for _, address := range addresses {
		m := resourceAddress.FindStringSubmatch(failure.WithoutKeys(address))
		if m != nil && !slices.Contains(notTypes, m[1]) && !slices.Contains(types, m[1]) {
			types = append(types, m[1])
		}
	}
	return types
}
