package redact

import (
	"hash/maphash"
	"math/bits"
	"strings"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
)

const (
	minLength = 4
	// Long secrets are matched in pieces, which bounds the work at each position
	// and catches most of one that was cut short.
	pieceLength = 32
	wrapLength  = 8
)

// An index finds secrets in text. It keeps eight bytes for each piece, and not the secrets.
type index struct {
	seed maphash.Seed
	// lengths has a bit for the length of each piece, filed under its first minLength bytes.
	lengths [1 << lengthsBits]uint32
	pieces  hashSet
	// wraps holds the last bytes before each space in a secret, where Terraform may break a line.
	wraps hashSet
}

const lengthsBits = 18

func newIndex() *index { return &index{seed: maphash.MakeSeed()} }

func (x *index) lengthsAt(text string) *uint32 {
	start := uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
	return &x.lengths[start*0x9E3779B1>>(32-lengthsBits)] // Fibonacci hashing
}

// add takes a secret that has been squeezed.
func (x *index) add(secret string) {
	for at := 0; len(secret) >= minLength && at < len(secret); at += pieceLength {
		end := min(at+pieceLength, len(secret))
		piece := secret[max(0, end-pieceLength):end]
		*x.lengthsAt(piece) |= 1 << (len(piece) - 1)
		x.pieces.add(maphash.String(x.seed, piece))
	}
}

// addWraps takes one line of a secret, squeezed.
func (x *index) addWraps(line string) {
	for word, rest, more := strings.Cut(line, " "); more; word, rest, more = strings.Cut(rest, " ") {
		x.wraps.add(maphash.String(x.seed, word[max(0, len(word)-wrapLength):]))
	}
}

// mayContinue reports whether a secret may go on in the line after this one.
func (x *index) mayContinue(line string) bool {
	for length := 1; length <= min(wrapLength, len(line)); length++ {
		if x.wraps.has(maphash.String(x.seed, line[len(line)-length:])) {
			return true
		}
	}
	return false
}

// find returns where pieces stand in a squeezed text, in order. Those that overlap or touch share a span.
func (x *index) find(text string) (found []credential.Span) {
	for at := 0; at+minLength <= len(text); at++ {
		length := x.longestPiece(text[at:])
		switch last := len(found) - 1; {
		case length == 0:
		case last >= 0 && found[last].End >= at:
			found[last].End = max(found[last].End, at+length)
		default:
			found = append(found, credential.Span{Start: at, End: at + length})
		}
	}
	return found
}

// longestPiece returns the length of the longest piece that text begins with, or 0.
func (x *index) longestPiece(text string) int {
	for lengths := *x.lengthsAt(text); lengths != 0; {
		length := bits.Len32(lengths)
		if length <= len(text) && x.pieces.has(maphash.String(x.seed, text[:length])) {
			return length
		}
		lengths &^= 1 << (length - 1)
	}
	return 0
}

// A hashSet is an open-addressed table. A Go map takes twice the memory, and a large state has millions of pieces.
type hashSet struct {
	slots []uint64 // 0 is free, so every hash is stored with its lowest bit set
	used  int
}

func (s *hashSet) has(hash uint64) bool { return s.used > 0 && *s.slot(hash) != 0 }

func (s *hashSet) add(hash uint64) {
	if s.used >= len(s.slots)/4*3 {
		old := s.slots
		s.slots = make([]uint64, max(64, len(old)*3/2))
		for _, kept := range old {
			if kept != 0 {
				*s.slot(kept) = kept
			}
		}
	}
	if slot := s.slot(hash); *slot == 0 {
		*slot = hash | 1
		s.used++
	}
}

// slot returns where hash is, or else where it belongs.
func (s *hashSet) slot(hash uint64) *uint64 {
	hash |= 1
	at, _ := bits.Mul64(hash, uint64(len(s.slots)))
	for s.slots[at] != 0 && s.slots[at] != hash {
		at++
		if at == uint64(len(s.slots)) {
			at = 0
		}
	}
	return &s.slots[at]
}
