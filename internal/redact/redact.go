// Package redact masks secrets and the home folder in text that may be posted.
package redact

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

const (
	marker    = "[redacted]"
	minLength = 4
	// Long secrets are matched in pieces, which bounds the work at each position
	// and catches most of one that was cut short.
	pieceLength = 64
)

// A Masker hides the secrets that it was given. It is safe for concurrent use.
type Masker struct {
	mu     sync.Mutex
	pieces []string
	sorted bool
	starts map[string]bool // the first minLength bytes of each piece
	homes  []string
}

// New returns a Masker that knows no secrets yet.
func New() *Masker { return &Masker{starts: map[string]bool{}} }

// Add hides each secret from now on, in every spelling that it knows. Values
// under four characters, true and false are ignored.
func (m *Masker) Add(secrets ...string) {
	var pieces []string
	for _, secret := range secrets {
		for _, s := range spellings(secret) {
			s, _ = squeeze(strings.TrimSpace(uncolour(s)))
			for at := 0; len(s) >= minLength && at < len(s); at += pieceLength {
				end := min(at+pieceLength, len(s))
				pieces = append(pieces, s[max(0, end-pieceLength):end])
			}
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, piece := range pieces {
		m.starts[piece[:minLength]] = true
	}
	m.pieces, m.sorted = append(m.pieces, pieces...), m.sorted && len(pieces) == 0
}

// Mask replaces secrets with [redacted] and the home folder with ~. It also
// drops terminal escapes, as one in the middle of a secret would disguise it.
func (m *Masker) Mask(text string) string {
	text = uncolour(text)
	squeezed, offsets := squeeze(text)
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.sorted {
		slices.Sort(m.pieces)
		m.pieces, m.sorted = slices.Compact(m.pieces), true
	}
	var out strings.Builder
	done := -1 // where the last secret ended
	for i := 0; i+minLength <= len(squeezed); i++ {
		if !m.starts[squeezed[i:i+minLength]] {
			continue
		}
		n := m.longestPiece(squeezed[i:])
		if n == 0 {
			continue
		}
		// Secrets that overlap or touch share one marker.
		if offsets[i] > done {
			out.WriteString(text[max(0, done):offsets[i]])
			out.WriteString(marker)
		}
		done = max(done, offsets[i+n])
	}
	out.WriteString(text[max(0, done):])
	text = out.String()
	for _, home := range m.homes {
		text = maskHome(text, home)
	}
	return text
}

// longestPiece returns the length of the longest piece that text begins with.
func (m *Masker) longestPiece(text string) int {
	for len(text) >= minLength {
		i, found := slices.BinarySearch(m.pieces, text)
		if found {
			return len(text)
		}
		if i == 0 {
			break
		}
		// Any piece that begins text also begins the piece sorted right before it.
		before, n := m.pieces[i-1], 0
		for n < len(before) && before[n] == text[n] {
			n++
		}
		text = text[:n]
	}
	return 0
}

// squeeze undoes wrapping: each run of white space, with the bar that Terraform
// draws beside a diagnostic, becomes one space. offsets maps each byte of the
// result, and its end, to the start of the character in text that it came from.
func squeeze(text string) (squeezed string, offsets []int) {
	out := make([]byte, 0, len(text))
	offsets = make([]int, 0, len(text)+1)
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if !unicode.IsSpace(r) && r != '│' {
			out = append(out, text[i:i+size]...)
		} else if len(out) == 0 || out[len(out)-1] != ' ' {
			out = append(out, ' ')
		}
		for len(offsets) < len(out) {
			offsets = append(offsets, i)
		}
		i += size
	}
	return string(out), append(offsets, len(text))
}

// uncolour works line by line so that an escape that never ends costs one line.
func uncolour(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if strings.Contains(line, "\x1b") {
			lines[i] = ansi.Strip(line)
		}
	}
	return strings.Join(lines, "\n")
}
