// Package redact masks secrets and the home directory in text that may be posted.
package redact

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
)

const (
	marker = "[redacted]"
	// maxDepth reaches the password in a Basic header in a JSON document in base64.
	maxDepth = 5
)

// A Masker hides the secrets that it was given, and whatever has the shape of a
// credential. It is safe for concurrent use.
type Masker struct {
	mu      sync.RWMutex
	secrets *index
	short   shortSecrets
	homes   []string
}

// New returns a Masker that knows no secrets yet.
func New() *Masker { return &Masker{secrets: newIndex(), short: shortSecrets{}} }

// Add hides each secret from now on, and its lines and parts, in every spelling
// that it knows. One under four characters is hidden only as a whole value. True and false are ignored.
func (m *Masker) Add(secrets ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, secret := range secrets {
		m.addWithParts(secret)
		if m.short.add(secret) {
			m.secrets.addDigests([]byte(secret))
		}
	}
}

func (m *Masker) addWithParts(secret string) {
	level := []string{secret}
	for depth := 0; depth < maxDepth && len(level) > 0; depth++ {
		var next []string
		for _, part := range slices.DeleteFunc(level, trivial) {
			for _, form := range forms(part) {
				m.addWithLines(form)
			}
			m.secrets.addDerived(part)
			next = append(next, credential.Parts(part)...)
		}
		slices.Sort(next)
		level = slices.Compact(next)
	}
}

// forms returns secret, and what becomes of it in ways that no reading can undo.
func forms(secret string) []string {
	all := []string{uncolour(secret), secret}
	if !utf8.ValidString(secret) {
		all = append(all, string([]rune(secret))) // JSON replaces each invalid byte
	}
	if strings.Contains(secret, "{") {
		all = append(all, templateEscapes.Replace(secret))
	}
	return slices.Compact(all)
}

// templateEscapes writes text as HCL must.
var templateEscapes = strings.NewReplacer("${", "$${", "%{", "%%{")

func (m *Masker) addWithLines(secret string) {
	if strings.Contains(secret, "\n") {
		m.secrets.add(squeeze(strings.TrimSpace(secret)))
	}
	for line := range strings.Lines(secret) {
		if !trivial(line) {
			line = squeeze(strings.TrimSpace(line))
			m.secrets.add(line)
			m.secrets.addWraps(line)
		}
	}
}

func trivial(value string) bool {
	value = strings.TrimSpace(value)
	isBoolean := strings.EqualFold(value, "true") || strings.EqualFold(value, "false")
	return isBoolean || utf8.RuneCountInString(value) < minLength
}

// Mask replaces secrets with [redacted] and the home directory with ~. It also
// drops terminal escapes, as one in the middle of a secret would disguise it.
func (m *Masker) Mask(text string) string {
	text = uncolour(text)
	m.mu.RLock()
	defer m.mu.RUnlock()
	text = replace(text, merge(append(m.find(text, 0), m.short.find(text)...)))
	for _, home := range m.homes {
		text = maskHome(text, home)
	}
	return text
}

// Find returns the parts of text that Mask takes for secrets, in order, but for the short ones.
// None of them touch.
func (m *Masker) Find(text string) []credential.Span {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return merge(m.find(text, 0))
}

// find returns the parts of text to hide, in no order. depth counts the encodings that text was inside.
func (m *Masker) find(text string, depth int) (found []credential.Span) {
	for _, r := range readings(text) {
		for _, span := range credential.InText(r.text) {
			found = append(found, r.origin(span))
		}
		squeezed := r.decoded(wrapping)
		for _, span := range m.secrets.find(squeezed.text) {
			found = append(found, squeezed.origin(span))
		}
	}
	for span, data := range base64Readings(text) {
		if m.inDecoded(gunzipped(data), depth+1) {
			found = append(found, span)
		}
	}
	for span, data := range hexReadings(text) {
		if m.inDecoded(data, depth+1) {
			found = append(found, span)
		}
	}
	return found
}

// inDecoded reports whether data holds a secret. Most of it is noise, from words that were no encoding.
func (m *Masker) inDecoded(data string, depth int) bool {
	if depth < maxDepth && endsInText(data) {
		return len(m.find(data, depth)) > 0
	}
	return len(m.secrets.find(squeeze(data))) > 0 || strings.Contains(data, "PRIVATE KEY-----")
}

// merge sorts spans, and joins those that overlap or touch.
func merge(spans []credential.Span) (merged []credential.Span) {
	slices.SortFunc(spans, func(a, b credential.Span) int { return cmp.Compare(a.Start, b.Start) })
	for _, span := range spans {
		if last := len(merged) - 1; last >= 0 && span.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, span.End)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// replace puts a marker in place of each span.
func replace(text string, spans []credential.Span) string {
	var out strings.Builder
	done := 0
	for _, span := range spans {
		out.WriteString(text[done:span.Start])
		out.WriteString(marker)
		done = span.End
	}
	out.WriteString(text[done:])
	return out.String()
}

// uncolour works line by line so that an escape that never ends costs one line.
func uncolour(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if strings.Contains(line, "\x1b") {
			lines[i] = ansi.Strip(line)
		}
	}
	return strings.Join(lines, "\n")
}
