package redact

import (
	"bytes"
	"io"
	"sync"
)

// Writer returns a writer that masks each line and passes it to w once it is
// complete, however the writes are split. Close passes on an unfinished last
// line, and leaves w open. The writer is safe for concurrent use.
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
	if end > 0 {
		w.pending = append(w.pending, p[:end]...)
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
