package progress

import (
	"bytes"
	"io"
	"strings"

	"github.com/tfbisect/tfbisect/internal/output/inert"
)

// maxLine bounds what is kept of a program that never ends its line.
const maxLine = 64 << 10

// Stream returns a writer whose lines are printed behind label. Closing it
// prints a last line that has no line feed.
func (d *Display) Stream(label string) io.WriteCloser {
	return &stream{display: d, prefix: "[" + oneLine(label) + "] "}
}

type stream struct {
	display *Display
	prefix  string
	partial []byte // guarded by the display's lock
}

func (s *stream) Write(p []byte) (int, error) {
	s.display.locked(func() {
		s.partial = append(s.partial, p...)
		end := bytes.LastIndexByte(s.partial, '\n') + 1
		if len(s.partial)-end > maxLine {
			end = len(s.partial)
		}
		s.flush(end)
	})
	return len(p), nil
}

func (s *stream) Close() error {
	s.display.locked(func() { s.flush(len(s.partial)) })
	return nil
}

func (s *stream) flush(end int) {
	if end == 0 {
		return
	}
	var out strings.Builder
	for line := range strings.Lines(string(s.partial[:end])) {
		out.WriteString(s.prefix + inert.Text(strings.TrimSuffix(line, "\n")) + "\n")
	}
	s.partial = bytes.Clone(s.partial[end:])
	s.display.draw(out.String())
}
