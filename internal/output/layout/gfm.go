package layout

import (
	"fmt"
	"strings"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// GitHub finds @mentions, #references and links in rendered text, where no
// backslash helps. It leaves code alone, so foreign text is always put in code.

var (
	longTicks = lazyregexp.New("`{9,}")
	token     = lazyregexp.New("`([^`]+)`([.,;:]?)(?: |$)|[^ ]+")
	plainWord = lazyregexp.New(`^[("']?[\pL\pN][\pL\pN.,/'%-]*[)"']?[.,;:?!]?$`)
	activeBit = lazyregexp.New(`(?i)www\.|gh-\d`)
	listStart = lazyregexp.New(`^\d+[.)]$`)
	safeURL   = lazyregexp.New(`^https?://[\w.:/%+~-]{1,300}$`)
)

// fenced returns text and a run of backticks that nothing in it can close.
// GitHub does not honour very long runs, so those in the text are cut.
func fenced(text, shortest string) (inner, fence string) {
	inner = longTicks.ReplaceAllString(text, "````````…")
	fence = shortest
	for strings.Contains(inner, fence) {
		fence += "`"
	}
	return inner, fence
}

// code returns text as a code span.
func code(text string) string {
	inner, fence := fenced(inert.Line(text, maxSpan), "`")
	if inner == "" {
		return ""
	}
	if fence != "`" {
		inner = " " + inner + " "
	}
	return fence + inner + fence
}

// prose returns a sentence that may hold foreign text. Ordinary words stay as
// they are, and every other run of words becomes code.
func prose(sentence string) string {
	var out, odd []string
	flush := func() {
		if len(odd) > 0 {
			before, body, after := withoutPunctuation(strings.Join(odd, " "))
			out = append(out, before+code(body)+after)
			odd = nil
		}
	}
	for i, m := range token.FindAllStringSubmatch(inert.Line(sentence, maxSpan), -1) {
		switch word := m[0]; {
		case strings.TrimSpace(m[1]) != "":
			flush()
			out = append(out, code(m[1])+m[2])
		case plainWord.MatchString(word) && !activeBit.MatchString(word) && (i > 0 || !listStart.MatchString(word)):
			flush()
			out = append(out, word)
		default:
			odd = append(odd, word)
		}
	}
	flush()
	return strings.Join(out, " ")
}

// withoutPunctuation splits off what belongs to the sentence around a run of words:
// the marks at its end, and a bracket at either end that has no partner in it.
func withoutPunctuation(run string) (before, body, after string) {
	body = strings.TrimRight(run, ".,;:")
	switch unclosed := strings.Count(body, "(") - strings.Count(body, ")"); {
	case unclosed < 0:
		body = strings.TrimSuffix(body, ")")
	case unclosed > 0 && body[0] == '(':
		before = "("
		body = body[1:]
	}
	if strings.TrimSpace(body) == "" {
		return "", run, ""
	}
	return before, body, run[len(before)+len(body):]
}

// CanLink reports whether url is a plain web address. A comment leaves out a link to anything else.
func CanLink(url string) bool { return safeURL.MatchString(url) }

// row returns a table row. A pipe ends a cell even inside code, and parsers
// disagree about one that follows a backslash.
func row(cells []string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(strings.ReplaceAll(cell, `\|`, `\ |`), "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |"
}

// joinWithin joins as many lines as fit in budget bytes, and counts the rest.
func joinWithin(budget int, lines []string) string {
	for i, line := range lines {
		budget -= len(line) + 1
		if budget < 0 {
			return strings.Join(lines[:i], "\n") +
				fmt.Sprintf("\n\n…and %d more, which `--format json` lists.", len(lines)-i)
		}
	}
	return strings.Join(lines, "\n")
}
