package traffic

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"os"
)

const (
	// MaxReplyBody is the longest reply that a recording holds.
	MaxReplyBody = 32 << 20
	inMemory     = 64 << 10
)

// A Body is a copy of what passed. All but a short one waits on disk.
type Body struct {
	Size int64 // of all that passed

	dir   string
	limit int64
	head  bytes.Buffer
	file  *os.File
	err   error
	sum   hash.Hash // nil unless a digest is wanted
}

func newRequestBody(dir string) *Body {
	return &Body{dir: dir, limit: MaxRequestBody, sum: sha256.New()}
}

// Write never fails, as the traffic has to go on. Bytes reports the fault.
func (b *Body) Write(p []byte) (int, error) {
	b.Size += int64(len(p))
	if b.sum != nil {
		b.sum.Write(p)
	}
	switch {
	case b.err != nil || b.TooLong():
	case b.Size <= inMemory:
		b.head.Write(p)
	default:
		if b.file == nil {
			b.file, b.err = os.CreateTemp(b.dir, "body")
			if b.err != nil {
				break
			}
			_ = os.Remove(b.file.Name()) // it lasts while it is open
		}
		_, b.err = b.file.Write(p)
	}
	return len(p), nil
}

// TooLong reports whether the body was over its limit, and so has not been kept.
func (b *Body) TooLong() bool { return b.Size > b.limit }

// Digest is that of a request's body that is too long, as in a Request.
func (b *Body) Digest() string {
	if b.sum == nil || !b.TooLong() {
		return ""
	}
	return hex.EncodeToString(b.sum.Sum(nil))
}

// Bytes returns the body, or nil if it is too long.
func (b *Body) Bytes() ([]byte, error) {
	if b.err != nil || b.TooLong() {
		return nil, b.err
	}
	whole := make([]byte, b.Size)
	n := copy(whole, b.head.Bytes())
	if b.file == nil {
		return whole, nil
	}
	_, err := io.ReadFull(io.NewSectionReader(b.file, 0, b.Size-int64(n)), whole[n:])
	return whole, err
}

func (b *Body) discard() {
	if b.file != nil {
		_ = b.file.Close()
	}
}
