package shareable

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"io"
	"strings"
	"unicode"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// base64Runs matches what may be base64, on one line or wrapped.
var base64Runs = lazyregexp.New(`(?:[A-Za-z\d+/]{60,}\r?\n)+[A-Za-z\d+/]+={0,2}|[\w+/-]{6,}={0,2}`)

var dropLineEnds = strings.NewReplacer("\r", "", "\n", "").Replace

// decodeBase64 also returns the encoding that gives the text back, which is nil if there is none.
func decodeBase64(text string) (string, *base64.Encoding) {
	for _, encoding := range []*base64.Encoding{
		base64.StdEncoding, base64.RawStdEncoding, base64.URLEncoding, base64.RawURLEncoding,
	} {
		if data, err := encoding.Strict().DecodeString(text); err == nil {
			return string(data), encoding
		}
	}
	return "", nil
}

// base64 claims a run that holds text, and a long one that holds anything else.
func (r *rewriter) base64(run string, at place) ([]edit, bool) {
	data, encoding := decodeBase64(run)
	switch {
	case encoding == nil:
		return nil, false
	case holdsText(run, data) || strings.HasPrefix(data, gzipMark):
		edits := r.value(data, at)
		if len(edits) == 0 {
			return nil, true
		}
		return change(run, wrapLike(run, encoding.EncodeToString([]byte(apply(data, edits))))), true
	case looksRandom(run):
		return r.piece(blob, run, at), true
	}
	return nil, false
}

// holdsText tells encoded text from a word that happens to decode to printable characters.
func holdsText(run, data string) bool {
	const sure, likely = 24, 12
	switch {
	case isBinary(data) || len(run) < likely && !strings.HasSuffix(run, "="):
		return false
	case len(run) >= sure:
		return true
	}
	plain := count(data, func(c rune) bool { return c == ' ' || c < unicode.MaxASCII && isAlphanumeric(byte(c)) })
	return plain*3 >= len(data)*2
}

// looksRandom tells encoded bytes from a path. Without punctuation either is one word anyway.
func looksRandom(run string) bool {
	const shortest = 24
	separators := count(run, func(c rune) bool { return strings.ContainsRune("/-_", c) })
	return len(run) >= shortest && strings.ContainsAny(run, "+/=-_\n") && separators*8 <= len(run) &&
		count(run, unicode.IsUpper)*4 >= len(run) && strings.ContainsFunc(run, unicode.IsLower)
}

func count(text string, counts func(rune) bool) (n int) {
	for _, c := range text {
		if counts(c) {
			n++
		}
	}
	return n
}

// wrapLike breaks base64 into lines as long as the model's.
func wrapLike(model, encoded string) string {
	width := strings.IndexAny(model, "\r\n")
	if width < 0 {
		return encoded
	}
	lineEnd := model[width : strings.IndexByte(model, '\n')+1]
	var out strings.Builder
	for ; len(encoded) > width; encoded = encoded[width:] {
		out.WriteString(encoded[:width] + lineEnd)
	}
	return out.String() + encoded
}

const gzipMark = "\x1f\x8b\x08"

// bytes edits data that is no text. Unless it is compressed text, it is one piece.
func (r *rewriter) bytes(data string, at place) []edit {
	content, isGzip := gunzip(data)
	if !isGzip || at.depth > maxDepth {
		return r.piece(binary, data, at)
	}
	edits := r.value(content, at)
	if len(edits) == 0 && data[len(gzipMark)] == 0 { // with no flags, the header names no file
		return nil
	}
	// The flush gives the bytes of Terraform's base64gzip:
	// https://github.com/hashicorp/terraform/blob/v1.11.4/internal/lang/funcs/encoding.go
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, apply(content, edits)) // a buffer takes everything
	_ = w.Flush()
	_ = w.Close()
	return change(data, out.String())
}

func gunzip(data string) (string, bool) {
	if !strings.HasPrefix(data, gzipMark) {
		return "", false
	}
	unzipped, err := gzip.NewReader(strings.NewReader(data))
	if err != nil {
		return "", false
	}
	content, err := io.ReadAll(io.LimitReader(unzipped, traffic.MaxReplyBody))
	return string(content), err == nil && len(content) < traffic.MaxReplyBody
}

// contents returns whatever a reader could get out of a piece that is kept as it is.
func contents(data string, depth int) []string {
	const deepest = 4
	found := []string{strings.ReplaceAll(data, "\x00", "")} // which makes UTF-16 legible
	if depth == deepest || data == "" {
		return found
	}
	if decoded, err := hex.DecodeString(data); err == nil {
		found = append(found, contents(string(decoded), depth+1)...)
	} else if decoded, encoding := decodeBase64(dropLineEnds(data)); encoding != nil {
		found = append(found, contents(decoded, depth+1)...)
	} else if content, isGzip := gunzip(data); isGzip {
		found = append(found, contents(content, depth+1)...)
	}
	archive, err := zip.NewReader(strings.NewReader(data), int64(len(data)))
	if err != nil {
		return found
	}
	left := int64(traffic.MaxReplyBody)
	for _, entry := range archive.File {
		if file, err := entry.Open(); err == nil {
			content, _ := io.ReadAll(io.LimitReader(file, left)) // a damaged entry counts as far as it goes
			left -= int64(len(content))
			found = append(found, contents(string(content), depth+1)...)
		}
	}
	return found
}
