package redact

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"strings"
	"unicode"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
)

const (
	// longestPassword bounds the secrets whose case and parts are looked for. Longer ones are found by their pieces.
	longestPassword = 256
	// longestGuessable bounds those whose digests are, as a digest only serves to check a guess.
	longestGuessable = 4096
	// partLength is the least of a secret that is hidden, and digestLength the least of a digest, in bytes.
	partLength, digestLength = 12, 8
	// pieceOfPassword is the least that is hidden of a piece which mixes letters and digits.
	pieceOfPassword = 6
)

// addDerived adds what a provider may make of a secret: its digests, another case, and any long part.
func (x *index) addDerived(secret string) {
	if len(secret) <= longestGuessable {
		x.addDigests([]byte(secret))
	}
	secret = strings.TrimSpace(secret)
	if len(secret) > longestPassword || strings.Contains(secret, "\n") {
		return
	}
	secret = squeeze(secret)
	x.add(strings.ToLower(secret))
	x.add(strings.ToUpper(secret))
	// Most of a URL or a document is ordinary text. The credentials in it are added on their own.
	if credential.IsComposite(secret) {
		return
	}
	// A parser that fails on a password quotes it up to some punctuation.
	for piece := range strings.FieldsFuncSeq(secret, func(r rune) bool { return !inWord(r) }) {
		if len(piece) >= pieceOfPassword && strings.ContainsFunc(piece, unicode.IsDigit) &&
			strings.ContainsFunc(piece, unicode.IsLetter) {
			x.add(piece)
		}
	}
	var starts []int
	for at := range secret {
		starts = append(starts, at)
	}
	starts = append(starts, len(secret))
	for i := partLength; i < len(starts); i++ {
		if part := secret[starts[i-partLength]:starts[i]]; part == strings.TrimSpace(part) {
			x.add(part)
		}
	}
}

// addDigests keeps their first bytes, which are found in whatever hex or base64 decodes to.
func (x *index) addDigests(secret []byte) {
	byMD5 := md5.Sum(secret)
	bySHA1 := sha1.Sum(secret)
	bySHA256 := sha256.Sum256(secret)
	bySHA512 := sha512.Sum512(secret)
	for _, digest := range [][]byte{byMD5[:], bySHA1[:], bySHA256[:], bySHA512[:]} {
		start := squeeze(string(digest))
		x.add(start[:min(len(start), digestLength)])
	}
}
