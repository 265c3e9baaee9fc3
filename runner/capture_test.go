package runner

import (
	"io"
	"slices"
	"testing"
)

func TestCapturePassesOnWholeLines(t *testing.T) {
	var lines []string
	c := &capture{limit: maxOutput, line: func(line []byte) { lines = append(lines, string(line)) }}
	for _, piece := range []string{"a.b: Crea", "ting...\nsecond\nla", "st"} {
		_, _ = io.WriteString(c, piece)
	}
	c.flush()
	if !slices.Equal(lines, []string{"a.b: Creating...\n", "second\n", "last"}) || c.String() != "a.b: Creating...\nsecond\nlast" {
		t.Errorf("got %q and %q", lines, c)
	}
}
