package shareable

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
)

// A vocabulary says which texts the CLI and the providers have in their executables, whatever the case. Such a text
// is published with them. That alone excuses no value, as a large provider holds half a dictionary: it must also
// stand where an API has a word of its own, such as a field's name.
type vocabulary map[string]bool

const (
	// prefixLength is how much of a text is looked up at each byte. Anything shorter is in every executable.
	prefixLength = 4
	longestTerm  = 200
)

// ask notes a text for the next call of read.
func (v vocabulary) ask(text string) bool {
	if len(text) >= prefixLength && len(text) <= longestTerm {
		v[strings.ToLower(text)] = false
	}
	return false
}

func (v vocabulary) has(text string) bool {
	return len(text) < prefixLength && isASCII(text) || len(text) <= longestTerm && v[strings.ToLower(text)]
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c > '~' })
}

// read looks in a file for all the texts that have been asked about, in one pass.
func (v vocabulary) read(ctx context.Context, executable string) error {
	file, err := os.Open(executable)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	sought := newTermIndex(v)
	buffer := make([]byte, 1<<20)
	for carried := 0; ctx.Err() == nil; carried = copy(buffer, buffer[len(buffer)-longestTerm:]) {
		n, err := io.ReadFull(file, buffer[carried:])
		sought.find(buffer[:carried+n], v)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

const slotBits = 18

// A termIndex holds the texts that are still sought, by a hash of their beginnings.
type termIndex struct {
	used  [1 << slotBits]bool // which is small enough for the processor's cache
	terms map[uint32][]string
}

func slotOf(prefix uint32) uint32 { return prefix * 2654435761 >> (32 - slotBits) }

func newTermIndex(v vocabulary) *termIndex {
	index := &termIndex{terms: map[uint32][]string{}}
	for term, found := range v {
		if found || len(term) < prefixLength {
			continue
		}
		prefix := uint32(0)
		for i := range prefixLength {
			prefix = prefix<<8 | uint32(term[i])
		}
		slot := slotOf(prefix)
		index.used[slot] = true
		index.terms[slot] = append(index.terms[slot], term)
	}
	return index
}

var lowerCase = func() (table [256]byte) {
	for c := range table {
		table[c] = byte(c)
		if 'A' <= c && c <= 'Z' {
			table[c] += 'a' - 'A'
		}
	}
	return table
}()

// find puts data into lower case.
func (index *termIndex) find(data []byte, v vocabulary) {
	for i, c := range data {
		data[i] = lowerCase[c]
	}
	prefix := uint32(0)
	for i, c := range data {
		prefix = prefix<<8 | uint32(c)
		slot := slotOf(prefix)
		if !index.used[slot] || i < prefixLength-1 {
			continue
		}
		rest := data[i+1-prefixLength:]
		begins := func(term string) bool { return len(term) <= len(rest) && string(rest[:len(term)]) == term }
		terms := index.terms[slot]
		for at := slices.IndexFunc(terms, begins); at >= 0; at = slices.IndexFunc(terms, begins) {
			v[terms[at]] = true
			terms = slices.Delete(terms, at, at+1)
			index.terms[slot] = terms
			index.used[slot] = len(terms) > 0
		}
	}
}
