package har

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// Limits of one archive.
const (
	maxCalls = 200_000
	MaxBytes = 2 << 30
	// maxEntry leaves room for a body that JSON's escapes have doubled.
	maxEntry = 2*traffic.MaxReplyBody + 8*traffic.MaxRequestBody
)

var (
	errLongCall = fmt.Errorf("a call is over the limit of %d MiB for a reply", traffic.MaxReplyBody>>20)
	errTooMany  = fmt.Errorf("there are more calls than the limit of %d", maxCalls)
	errTooLong  = fmt.Errorf("the calls are over the limit of %d GiB", MaxBytes>>30)
)

// A Writer writes an archive. After its first error, it writes nothing more.
type Writer struct {
	out   *bufio.Writer
	calls int
	bytes int64
	err   error
}

// NewWriter begins an archive.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{out: bufio.NewWriter(out)}
	const head = `{"log":{"version":"1.2","creator":{"name":"tfbisect","version":"1"},"entries":[`
	_, w.err = w.out.WriteString(head + "\n")
	return w
}

// Add writes one call.
func (w *Writer) Add(c Call) error {
	if w.err != nil {
		return w.err
	}
	w.calls++
	if w.calls > 1 {
		_ = w.out.WriteByte(',') // the next write reports a fault
	}
	encoder := json.NewEncoder(counting{w.out, &w.bytes})
	encoder.SetEscapeHTML(false)
	const margin = 1 << 20 // for the commas and the frame
	w.err = encoder.Encode(c.entry())
	switch {
	case w.err != nil:
	case w.calls > maxCalls:
		w.err = errTooMany
	case w.bytes > MaxBytes-margin:
		w.err = errTooLong
	}
	return w.err
}

// Calls is how many have been added.
func (w *Writer) Calls() int { return w.calls }

// Close ends the archive, and returns the first error.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	_, _ = w.out.WriteString("]}}\n")
	return w.out.Flush()
}

type counting struct {
	io.Writer
	total *int64
}

func (c counting) Write(p []byte) (int, error) {
	*c.total += int64(len(p))
	return c.Writer.Write(p)
}

// Read calls each for every call of an archive, in the order of the file.
func Read(in io.Reader, each func(Call) error) error {
	window := &io.LimitedReader{R: in, N: maxEntry}
	decoder := json.NewDecoder(window)
	calls := 0
	found := false
	readEntry := func() error {
		window.N = maxEntry
		var e Entry
		if err := decoder.Decode(&e); err != nil {
			return err
		}
		call, err := e.call()
		calls++
		switch {
		case err != nil:
			return err
		case calls > maxCalls:
			return errTooMany
		case decoder.InputOffset() > MaxBytes:
			return errTooLong
		}
		return each(call)
	}
	err := inField(decoder, "log", func() error {
		return inField(decoder, "entries", func() error {
			found = true
			return inEach(decoder, '[', readEntry)
		})
	})
	switch {
	case err != nil && window.N <= 0:
		return errLongCall
	case err == nil && !found:
		return errors.New("it is not an HTTP archive")
	}
	return err
}

// inField reads an object, skipping all but the named field.
func inField(decoder *json.Decoder, name string, read func() error) error {
	return inEach(decoder, '{', func() error {
		if key, err := decoder.Token(); err != nil {
			return err
		} else if key == name {
			return read()
		}
		return decoder.Decode(new(json.RawMessage))
	})
}

func inEach(decoder *json.Decoder, open json.Delim, read func() error) error {
	if token, err := decoder.Token(); err != nil {
		return err
	} else if token != open {
		return fmt.Errorf("expected %v near byte %d", open, decoder.InputOffset())
	}
	for decoder.More() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}
