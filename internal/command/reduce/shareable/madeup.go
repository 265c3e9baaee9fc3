package shareable

import (
	"maps"
	"math/bits"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An inventor makes up a value for each piece. It draws them at random, so that
// nothing but a piece's length and kind of characters can be told from the result.
type inventor struct {
	random *rand.Rand
	// taken holds the words that a made-up one should not be.
	taken    map[string]bool
	values   map[piece]string
	spelled  map[string]string        // for the spellings whose case follows no rule
	networks map[string]map[byte]byte // for each beginning of an address, what the next byte becomes
}

func newInventor(seed [32]byte) *inventor {
	return &inventor{
		random: rand.New(rand.NewChaCha8(seed)), taken: map[string]bool{},
		values: map[piece]string{}, spelled: map[string]string{}, networks: map[string]map[byte]byte{},
	}
}

// replace returns the same for the same spelling, and the same in another case for another spelling of a piece.
func (v *inventor) replace(p piece, spelling string) string {
	value, known := v.values[p]
	if !known {
		value = v.unused(p)
		v.values[p] = value
	}
	switch {
	case spelling == p.text:
		return value
	case spelling == strings.ToUpper(p.text):
		return strings.ToUpper(value)
	case spelling == capitalised(p.text):
		return capitalised(value)
	case v.spelled[spelling] == "":
		v.spelled[spelling] = strings.Map(v.anyCase, value)
	}
	return v.spelled[spelling]
}

func capitalised(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

func (v *inventor) anyCase(c rune) rune {
	if v.random.IntN(2) == 0 {
		return unicode.ToUpper(c)
	}
	return c
}

// unused gives up on telling pieces apart where there are too few values of their shape. The replay has the last word.
func (v *inventor) unused(p piece) (value string) {
	const tries = 200
	for try := 0; value == "" || value == p.text && p.kind != address || v.taken[value] && try < tries; try++ {
		value = v.invent(p)
	}
	v.taken[value] = true
	return value
}

const (
	digits     = "0123456789"
	hexLetters = "abcdef"
	consonants = "bcdfghjklmnprstvwxz"
	vowels     = "aeiouy"
	lowers     = "abcdefghijklmnopqrstuvwxyz"
	uppers     = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

func (v *inventor) draw(alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[v.random.IntN(len(alphabet))]
	}
	return string(text)
}

func (v *inventor) invent(p piece) string {
	length := utf8.RuneCountInString(p.text)
	switch p.kind {
	case uuid:
		hex := v.draw(digits+hexLetters, 30)
		return hex[:8] + "-" + hex[8:12] + "-4" + hex[12:15] + "-8" + hex[15:18] + "-" + hex[18:]
	case address:
		return v.address(netip.MustParseAddr(p.text).As4())
	case blob:
		data, encoding := decodeBase64(p.text)
		return wrapLike(p.text, encoding.EncodeToString([]byte(v.invent(piece{binary, data}))))
	case binary: // in letters, which need no escaping in the text around it
		return v.draw(lowers+uppers, len(p.text))
	case secret: // with what rules for passwords ask for
		return v.draw(uppers, 1) + v.draw(lowers, max(length-2, 0)) + v.draw(digits, 1)
	}
	return v.word(p.text, length)
}

func (v *inventor) word(old string, length int) string {
	const long = 5
	startsWithDigit := isDigits(old[:1])
	switch {
	case isDigits(old) && length >= long: // a small one is a valid port, time or 32-bit number if the old one was
		return "1" + v.draw(digits, length-1)
	case isDigits(old):
		return v.draw(digits[1:], 1) + v.draw(digits, length-1)
	case strings.Trim(old, digits+hexLetters) == "" && startsWithDigit:
		return v.draw(digits, 1) + v.draw(digits+hexLetters, length-2) + v.draw(hexLetters, 1)
	case strings.Trim(old, digits+hexLetters) == "" && length > 1:
		return v.draw(hexLetters, 1) + v.draw(digits+hexLetters, length-1)
	}
	text := make([]byte, length)
	for i := range text {
		text[i] = v.draw([]string{consonants, vowels}[i%2], 1)[0]
	}
	if startsWithDigit {
		text[0] = v.draw(digits, 1)[0]
	} else if strings.ContainsAny(old, digits) {
		text[length-1] = v.draw(digits, 1)[0]
	}
	return string(text)
}

// address keeps addresses in the networks that they were in, and a network's own address aligned.
// Private ones stay private.
func (v *inventor) address(old [4]byte) string {
	fixedBytes := 0
	if old[0] == 10 {
		fixedBytes = 1
	} else if netip.AddrFrom4(old).IsPrivate() {
		fixedBytes = 2
	}
	made := old
	for i := fixedBytes; i < len(old); i++ {
		made[i] = v.addressByte(string(old[:i]), old[i])
	}
	return netip.AddrFrom4(made).String()
}

// addressByte draws a byte that ends in as many zero bits as the old one, and that no other after its prefix has.
func (v *inventor) addressByte(prefix string, old byte) byte {
	if v.networks[prefix] == nil {
		v.networks[prefix] = map[byte]byte{}
	}
	drawn := v.networks[prefix]
	if made, known := drawn[old]; known {
		return made
	}
	used := slices.Collect(maps.Values(drawn))
	drawn[old] = old // if there is no other
	for _, n := range v.random.Perm(256) {
		made := byte(n)
		isReserved := prefix == "" && (slices.Contains([]byte{10, 127, 169, 172, 192}, made) || made >= 224)
		if bits.TrailingZeros8(made) == bits.TrailingZeros8(old) && !isReserved && !slices.Contains(used, made) {
			drawn[old] = made
			break
		}
	}
	return drawn[old]
}
