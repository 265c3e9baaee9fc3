package runner

import (
	"bytes"
	"context"
	"io"
)

// keep is how much of each end of an output is held.
const keep = 1 << 20

// A capture holds both ends of an output, and stops the command if it passes a limit.
type capture struct {
	limit  int64
	stop   context.CancelCauseFunc
	copyTo io.Writer
	// line, if set, sees each line.
	line func([]byte)

	head, tail []byte
	total      int64
	unfinished []byte // the line that is being written
}

func (c *capture) Write(p []byte) (int, error) {
	c.total += int64(len(p))
	if c.total > c.limit {
		c.stop(flooded)
		return len(p), nil
	}
	for piece := range bytes.Lines(p) {
		c.unfinished = append(c.unfinished, piece...)
		if piece[len(piece)-1] == '\n' || len(c.unfinished) > keep {
			c.flush()
		}
	}
	room := min(len(p), keep-len(c.head))
	c.head = append(c.head, p[:room]...)
	c.tail = append(c.tail, p[room:]...)
	if len(c.tail) > 2*keep {
		c.tail = c.tail[:copy(c.tail, c.tail[len(c.tail)-keep:])]
	}
	return len(p), nil
}

// flush passes on the current line.
func (c *capture) flush() {
	if c.copyTo != nil && len(c.unfinished) > 0 {
		_, _ = c.copyTo.Write(c.unfinished) // a broken display must not change a verdict
	}
	if c.line != nil {
		c.line(c.unfinished)
	}
	c.unfinished = c.unfinished[:0]
}

func (c *capture) String() string {
	if c.total > int64(len(c.head)+len(c.tail)) {
		return string(c.head) + "\n[...]\n" + string(c.tail)
	}
	return string(c.head) + string(c.tail)
}
