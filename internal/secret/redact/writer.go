package redact

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
)

// Writer returns a writer that masks each line and passes it to w once it is
// complete, however the writes are split. A line that may end inside a secret
// waits for the next. Close passes on what is left, and leaves w open. The writer
// is safe for concurrent use.
func (m *Masker) Writer(w io.Writer) io.WriteCloser { return &lineWriter{masker: m, to: w} }

type lineWriter struct {
	masker *Masker
	to     io.Writer

	mu      sync.Mutex
	pending []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	end := bytes.LastIndexByte(p, '\n') + 1
	w.pending = append(w.pending, p[:end]...)
	if end > 0 && !w.masker.endsInsideSecret(w.pending) {
		if err := w.flush(); err != nil {
			return 0, err
		}
	}
	w.pending = append(w.pending, p[end:]...)
	return len(p), nil
}

func (w *lineWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.flush()
}

func (w *lineWriter) flush() error {
	if len(w.pending) == 0 {
		return nil
	}
	text := w.masker.Mask(string(w.pending))
	w.pending = w.pending[:0]
	_, err := io.WriteString(w.to, text)
	return err
}

// endsInsideSecret reports whether some whole lines cannot be masked without the next.
func (m *Masker) endsInsideSecret(lines []byte) bool {
	text := uncolour(string(lines[max(0, len(lines)-credential.LongestKey):]))
	if credential.EndsInsideKey(text) {
		return true
	}
	if len(lines) > credential.LongestKey { // output must not be held back for ever
		return false
	}
	text = strings.TrimSpace(text)
	lastLine := text[strings.LastIndexByte(text, '\n')+1:]
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.ContainsFunc(readings(lastLine), func(r *reading) bool { return m.secrets.mayContinue(r.text) })
}
