package failure

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A landmark is text with which Terraform or Go starts a line, so that whatever
// stands before it was added later.
type landmark int

const (
	noLandmark landmark = iota
	errorLandmark
	// crashLandmark is a banner or a panic's message.
	crashLandmark
	// stackLandmark is the first line of a goroutine's stack.
	stackLandmark
)

var (
	errorStart = lazyregexp.New(`\bError: `)
	stackStart = lazyregexp.New(`goroutine \d+ [^\[]*\[.*\]:$`)
	frameStart = lazyregexp.New("[^\\s`]+\\([^()]*\\)$")
)

// findLandmark returns the offset and the kind of the landmark in a line.
func findLandmark(line string) (int, landmark) {
	if i := strings.Index(line, boxSide+" Error: "); i >= 0 {
		return i + len(boxSide+" "), errorLandmark
	}
	if strings.HasSuffix(line, "]:") {
		if m := stackStart.FindStringIndex(line); m != nil {
			return m[0], stackLandmark
		}
	}
	at := len(line)
	kind := noLandmark
	if strings.Contains(line, "Error: ") {
		if m := errorStart.FindStringIndex(line); m != nil {
			at = m[0]
			kind = errorLandmark
		}
	}
	for _, start := range []string{"panic: ", "fatal error: ", "Stack trace from the ", "!!!!!"} {
		if i := strings.Index(line[:at], start); i >= 0 {
			at = i
			kind = crashLandmark
		}
	}
	return at, kind
}

// findFrame finds a call whose file is on the next line, for a stack that has lost its first line.
func findFrame(line string, following []string) (int, landmark) {
	if strings.HasSuffix(line, ")") && len(following) > 0 && strings.Contains(following[0], ".go:") {
		if m := frameStart.FindStringIndex(line); m != nil {
			return m[0], stackLandmark
		}
	}
	return 0, noLandmark
}

// A prefix is what stood before one line. Others have the same prefix if theirs
// differs only in spacing, numbers and words in capitals, as times and log levels do.
type prefix string

// maxPrefix bounds the work for each line.
const maxPrefix = 500

// learnPrefix returns the prefix of the lines that follow a landmark. It is
// confirmed if the next line agrees with all that stood before the landmark.
func learnPrefix(before string, following []string) (p prefix, confirmed bool) {
	if len(following) == 0 || len(before) > maxPrefix {
		return "", false
	}
	next := following[0]
	confirmed = before != "" && prefix(before).starts(next)
	if confirmed && prefix(before).starts(following[len(following)-1]) {
		return prefix(before), true
	}
	// The landmark's line may have gained prose, or lost its prefix to a selection.
	// An empty line comes next, which shows the prefix alone.
	if len(following) > 1 && len(next) <= maxPrefix {
		if text, carried := prefix(next).cut(following[1]); carried && text != "" {
			return prefix(next), confirmed
		}
	}
	if confirmed {
		return prefix(before), true
	}
	if strings.HasPrefix(next, boxSide) {
		return boxSide, false
	}
	for end := strings.LastIndexAny(before, " \t"); end > 0; end = strings.LastIndexAny(before[:end], " \t") {
		if prefix(before[:end]).starts(next) {
			return prefix(before[:end]), false
		}
	}
	return "", false
}

// cut returns line without the prefix, and whether it had it.
func (p prefix) cut(line string) (text string, carried bool) {
	pattern := string(p)
	text = line
	for {
		var want, got string
		want, pattern = nextToken(pattern)
		if want == "" {
			return strings.TrimSpace(text), true
		}
		got, text = nextToken(text)
		// Loggers leave the end of the prefix off an empty line.
		if got == "" && line != "" {
			return "", true
		}
		if !sameShape(want, got) {
			return line, false
		}
	}
}

func (p prefix) starts(line string) bool {
	_, carried := p.cut(line)
	return carried
}

func (p prefix) boxed() bool   { return strings.HasSuffix(string(p), boxSide) }
func (p prefix) onlyBox() bool { return p == boxSide }

// nextToken splits off a run of letters and digits, or else one character.
func nextToken(text string) (token, rest string) {
	text = strings.TrimLeft(text, " \t")
	end := strings.IndexFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	switch {
	case end < 0:
		end = len(text)
	case end == 0:
		_, end = utf8.DecodeRuneInString(text)
	}
	return text[:end], text[end:]
}

func sameShape(a, b string) bool {
	return a == b || numeric(a) && numeric(b) || inCapitals(a) && inCapitals(b)
}

func numeric(token string) bool { return token != "" && token[0] >= '0' && token[0] <= '9' }

func inCapitals(token string) bool {
	return len(token) > 2 && !strings.ContainsFunc(token, func(r rune) bool { return !unicode.IsUpper(r) })
}
