package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// shortSecrets are those under minLength. They occur by chance, and hiding one where the reader can tell what stood
// there would give it away. So they count only where they stand as a whole value.
type shortSecrets map[string]bool

// add reports whether the secret is a short one.
func (s shortSecrets) add(secret string) bool {
	secret = strings.TrimSpace(secret)
	if utf8.RuneCountInString(secret) >= minLength || !strings.ContainsFunc(secret, inWord) {
		return false
	}
	s[secret] = true
	return true
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }

func (s shortSecrets) find(text string) (found []credential.Span) {
	if len(s) == 0 {
		return nil
	}
	previous := ' '
	for start, r := range text {
		end := start
		for length := 1; length < minLength && end < len(text) && !inWord(previous); length++ {
			_, size := utf8.DecodeRuneInString(text[end:])
			end += size
			if s[text[start:end]] && standsAlone(text[:start], text[end:], length) {
				found = append(found, credential.Span{Start: start, End: end})
			}
		}
		previous = r
	}
	return found
}

var (
	// joinedBefore matches up to a part of a name, a version, a time, a position or an index, and to the numbers that Go,
	// Terraform and tfbisect print themselves.
	joinedBefore = lazyregexp.New(`(?:[\pL\d][.+-]|\d[:/]|\.\w+:|[\w)\]]\[|\(\*|runtime error: .*|` +
		`\b(?:line|goroutine|exited with|exit|exit status|exit code) )$`)
	joinedAfter = lazyregexp.New(`^(?:[\pL\d_]|[.-][\pL\d]|[:/]\d| \S+ line \d| to (?:add|change|destroy|import|forget)\b|` +
		` (?:added|changed|destroyed|imported|unchanged|passed|failed)\b)`)
	// margin stands before the line's number in a snippet of source code.
	margin = lazyregexp.New(`^│? +$`)
	// opensValue is demanded before a single character, which in prose is a count or an article.
	opensValue = lazyregexp.New(`(?:["'=]|[=:] )$`)
)

// standsAlone reports whether so many characters are a whole value, given the text around them.
func standsAlone(before, after string, length int) bool {
	const near = 100
	before = before[max(0, len(before)-near):]
	before = before[strings.LastIndexByte(before, '\n')+1:]
	after = after[:min(len(after), near)]
	switch {
	case joinedAfter.MatchString(after), length == 1 && !opensValue.MatchString(before):
		return false
	case strings.HasPrefix(after, ":") && margin.MatchString(before):
		return false
	}
	return !joinedBefore.MatchString(before)
}
