package issue

import (
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// isWishedFor reports whether a line says what should have happened.
func isWishedFor(l line) bool {
	return strings.Contains(l.heading, "expected") && !strings.Contains(l.heading, "actual") &&
		!strings.Contains(l.heading, "unexpected")
}

// findFailure reads the failure from the first post that has one. A crash outranks any error, and
// what is in a fence outranks prose, which retells errors and runs on from them.
func findFailure(prose []passage) (*failure.Failure, string) {
	type post struct{ fences, whole strings.Builder }
	var posts []*post
	for _, p := range prose {
		for i, l := range p.lines {
			for len(posts) <= l.post {
				posts = append(posts, &post{})
			}
			text := l.text + "\n"
			switch {
			case isWishedFor(l):
				text = ""
			case !p.fenced && markedHeading.MatchString(l.text):
				text = "```\n" // which ends an error
			case i == len(p.lines)-1 || strings.HasPrefix(l.text, "title:\t"):
				text += "```\n"
			}
			posts[l.post].whole.WriteString(text)
			if p.fenced {
				posts[l.post].fences.WriteString(text)
			}
		}
	}
	for _, p := range posts {
		fenced := searchable(p.fences.String())
		anywhere := searchable(p.whole.String())
		switch {
		case fenced != nil && (anywhere == nil || fenced.Kind == failure.Crash || anywhere.Kind != failure.Crash):
			return fenced, p.fences.String()
		case anywhere != nil:
			return anywhere, p.whole.String()
		}
	}
	return nil, ""
}

// plannedChange is the heading of a change to an existing resource, in a plan.
var plannedChange = lazyregexp.New(`\S+\.\S+ (must be replaced|will be updated in-place)`)

// A PlannedChange is one that a pasted plan shows.
type PlannedChange struct {
	// Heading is in Terraform's words, and empty if the text shows no such change.
	Heading  string
	Replaces bool
}

// findChange returns the first replacement that the text shows, or else the first update.
func findChange(prose []passage) (found PlannedChange) {
	for _, p := range prose {
		for _, l := range p.lines {
			if isWishedFor(l) || !strings.Contains(l.text, " be ") {
				continue
			}
			switch m := plannedChange.FindStringSubmatch(failure.Clean(l.text)); {
			case m == nil:
			case m[1] == "must be replaced":
				return PlannedChange{Heading: m[0], Replaces: true}
			case found.Heading == "":
				found.Heading = m[0]
			}
		}
	}
	return found
}

// searchable returns the failure in a text, unless it says too little to be recognised again.
func searchable(text string) *failure.Failure {
	if f := failure.Parse(failure.Clean(text)); f != nil && !f.LostTrace() {
		return f
	}
	return nil
}
