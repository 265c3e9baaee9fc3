package redact

import (
	"bytes"
	"io"
	"sync"

	"github.com/tfbisect/tfbisect/internal/redact/credential"
)

// Writer returns a writer that masks each line and passes it to w once it is
// complete, however the writes are split. The lines of a private key wait for its
// end. Close passes on what is left, and leaves w open. The writer is safe for
// concurrent use.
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
	if end > 0 && !w.mustWait() {
		if err := w.flush(); err != nil {
			return 0, err
		}
	}
	w.pending = append(w.pending, p[end:]...)
	return len(p), nil
}

// mustWait reports whether the pending lines cannot be masked without the next.
func (w *lineWriter) mustWait() bool {
	tail := w.pending[max(0, len(w.pending)-credential.LongestKey):]
	return credential.EndsInsideKey(string(tail))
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
