package replay

import (
	"hash/maphash"
	"iter"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A vocabulary knows where each word of a recording comes from. A word is a run of letters and digits.
type vocabulary struct {
	seed    maphash.Seed
	spelled map[uint64]bool // by the configuration, its variables or its state
	first   map[uint64]origin
	// makers are the random resources of the configuration, such as "pet", and "uuid" if it calls that function.
	makers map[string]bool
}

// An origin is the first call that has a word.
type origin struct {
	began   int64
	inReply bool
}

func newVocabulary() *vocabulary {
	return &vocabulary{
		seed: maphash.MakeSeed(), spelled: map[uint64]bool{}, first: map[uint64]origin{}, makers: map[string]bool{},
	}
}

func isInWord(c rune) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

func wordsIn(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(c rune) bool { return !isInWord(c) })
}

func (v *vocabulary) key(word string) uint64 { return maphash.String(v.seed, strings.ToLower(word)) }

var maker = lazyregexp.New(`"random_([a-z]+)"|(uuid)\(\)`)

// Spell tells the tape of text in the configuration, its variables or its state, none of which is then taken
// for a generated value. Call it before Play.
func (t *Tape) Spell(text string) {
	for word := range wordsIn(text) {
		t.words.spelled[t.words.key(word)] = true
	}
	if strings.Contains(text, `"random_`) || strings.Contains(text, "uuid()") {
		for _, m := range maker.FindAllStringSubmatch(text, -1) {
			t.words.makers[m[1]+m[2]] = true
			t.HidesGenerated = t.HidesGenerated || m[1] == "password" || m[1] == "bytes"
		}
	}
}

// hear notes the words of a recorded request or reply.
func (v *vocabulary) hear(text string, began time.Time, inReply bool) {
	const most = 1 << 20 // of words from replies
	for word := range wordsIn(text) {
		key := v.key(word)
		old, known := v.first[key]
		if known && began.UnixNano() < old.began || !known && (!inReply || len(v.first) < most) {
			v.first[key] = origin{began.UnixNano(), inReply}
		}
	}
}

func (v *vocabulary) hasWord(text string, test func(key uint64) bool) bool {
	for word := range wordsIn(text) {
		if test(v.key(word)) {
			return true
		}
	}
	return false
}

// hasNew reports whether text has a word that is nowhere in the recording.
func (v *vocabulary) hasNew(text string) bool {
	return v.hasWord(text, func(key uint64) bool {
		_, heard := v.first[key]
		return !heard && !v.spelled[key]
	})
}

// hasOwn reports whether text has a word that the recorded run got neither from its input nor from an API.
func (v *vocabulary) hasOwn(text string) bool {
	return v.hasWord(text, func(key uint64) bool { return !v.first[key].inReply && !v.spelled[key] })
}

// hasSpelled reports whether text has a word, other than a number, of the configuration's.
func (v *vocabulary) hasSpelled(text string) bool {
	for word := range wordsIn(text) {
		if !only(word, digits) && v.spelled[v.key(word)] {
			return true
		}
	}
	return false
}
