package issue

import (
	"cmp"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// isWishedFor reports whether a line says what should have happened.
func isWishedFor(l line) bool {
	return strings.Contains(l.heading, "expected") && !strings.Contains(l.heading, "actual") &&
		!strings.Contains(l.heading, "unexpected")
}

var (
	// saysMissing is in a report about an error that ought to come, and does not.
	saysMissing  = lazyregexp.New(`(?i)\b(?:succe\w+|accepted|silently|(?:no|without(?: an| any)?) error)`)
	asksForError = lazyregexp.New(`(?i)\bshould (?:\w+ ){0,3}?(?:fail|error|reject)`)
	negation     = lazyregexp.New(`(?i)\b(?:not?|never|without)\b|n['’]t`)
)

// findFailure also reads an error that was pasted under the expected behaviour, if the text
// has nothing else to search for and does not say that the error is missing.
func findFailure(prose []passage) (*failure.Failure, string) {
	f, output := failureIn(prose, isWishedFor)
	if f != nil || findChange(prose).Heading != "" || missesAnError(prose) {
		return f, output
	}
	return failureIn(prose, func(line) bool { return false })
}

func missesAnError(prose []passage) bool {
	for _, p := range prose {
		for _, l := range p.lines {
			asks := isWishedFor(l) && asksForError.MatchString(l.text) && !negation.MatchString(l.text)
			if asks || strings.Contains(l.heading, "actual") && saysMissing.MatchString(l.text) {
				return true
			}
		}
	}
	return false
}

// failureIn reads the failure from the first post that has one. A crash outranks any error, and
// what is in a fence outranks prose, which retells errors and runs on from them.
func failureIn(prose []passage, skips func(line) bool) (*failure.Failure, string) {
	type post struct{ fences, whole strings.Builder }
	var posts []*post
	for _, p := range prose {
		for i, l := range p.lines {
			for len(posts) <= l.post {
				posts = append(posts, &post{})
			}
			text := l.text + "\n"
			switch {
			case skips(l):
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
		fenced, inFences := searchable(p.fences.String())
		anywhere, whole := searchable(p.whole.String())
		switch {
		case fenced != nil && (anywhere == nil || fenced.Kind == failure.Crash || anywhere.Kind != failure.Crash):
			return fenced, inFences
		case anywhere != nil:
			return anywhere, whole
		}
	}
	return nil, ""
}

// searchable returns the failure in a text, unless it says too little to be recognised again,
// and the text in the form in which it was read.
func searchable(text string) (*failure.Failure, string) {
	parse := func(text string) *failure.Failure {
		if f := failure.Parse(failure.Clean(text)); f != nil && !f.LostTrace() {
			return f
		}
		return nil
	}
	f := parse(text)
	if whole := withWholeFrames(text); whole != text && (f == nil || f.Kind != failure.Crash) {
		if crash := parse(whole); crash != nil && crash.Kind == failure.Crash {
			return crash, whole
		}
	}
	return f, text
}

// trimmedFrame is a line with a function of a Go module, and perhaps its arguments, and its file there or below.
var trimmedFrame = lazyregexp.New(`(?m)^[ \t]*([\w.-]+\.[a-z]+/[\w./-]+\.(?:\(\*?\w+\)\.)?\w[\w.]*)` +
	`(\([^()\n]*\))?(?:\s+(\S+\.go:\d+).*)?[ \t]*$`)

// withWholeFrames writes frames as Go does. A bare name could be a link, and so counts only in a text with a panic.
func withWholeFrames(text string) string {
	panics := strings.Contains(text, "panic: ")
	return trimmedFrame.ReplaceAllStringFunc(text, func(frame string) string {
		m := trimmedFrame.FindStringSubmatch(frame)
		if m[2] == "" && m[3] == "" && !panics {
			return frame
		}
		return m[1] + "(...)\n\t" + cmp.Or(m[3], "unknown.go:1")
	})
}
