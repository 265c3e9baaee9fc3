package report

import (
	"fmt"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// GitHub finds @mentions, #references and links in rendered text, where no
// backslash helps. It leaves code alone, so foreign text is always put in code.

// maxComment is GitHub's limit on a comment, in characters. Counting bytes errs
// on the safe side.
const maxComment = 65536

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
func code(text string, limit int) string {
	inner, fence := fenced(oneLine(text, limit), "`")
	if inner == "" {
		return ""
	}
	if fence != "`" {
		inner = " " + inner + " "
	}
	return fence + inner + fence
}

// codeBlock returns text as a fenced block.
func codeBlock(language, text string, limit int) string {
	inner, fence := fenced(clip(text, limit), "```")
	return fence + language + "\n" + inner + "\n" + fence
}

// prose returns a sentence that may hold foreign text. Ordinary words stay as
// they are, and every other run of words becomes code.
func prose(sentence string, limit int) string {
	var out, odd []string
	flush := func() {
		if len(odd) > 0 {
			before, body, after := withoutPunctuation(strings.Join(odd, " "))
			out = append(out, before+code(body, len(body))+after)
			odd = nil
		}
	}
	for i, m := range token.FindAllStringSubmatch(oneLine(sentence, limit), -1) {
		switch word := m[0]; {
		case strings.TrimSpace(m[1]) != "":
			flush()
			out = append(out, code(m[1], limit)+m[2])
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

// link returns "" unless url is a plain web address.
func link(label, url string) string {
	if !safeURL.MatchString(url) {
		return ""
	}
	return "[" + label + "](" + url + ")"
}

// row returns a table row. A pipe ends a cell even inside code, and parsers
// disagree about one that follows a backslash.
func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(strings.ReplaceAll(cell, `\|`, `\ |`), "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |"
}

func header(titles ...string) string {
	return row(titles...) + "\n" + strings.Repeat("|---", len(titles)) + "|"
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

func bullets(budget int, sentences []string) string {
	var lines []string
	for _, sentence := range sentences {
		lines = append(lines, "- "+prose(sentence, maxSentence))
	}
	return joinWithin(budget, lines)
}

func folded(summary, body string) string {
	return "<details><summary>" + summary + "</summary>\n\n" + body + "\n\n</details>"
}

// section adds body under a heading, unless it is empty.
func (p *page) section(title, body string) {
	if body != "" {
		p.add("#### " + title + "\n\n" + body)
	}
}

// comment returns the paragraphs that fit in a comment. It drops whole ones
// only, as a cut could leave foreign text outside its fence.
func (p page) comment() string { return p.fitting(maxComment).String() }

func (p page) fitting(limit int) page {
	const notice = "Some sections were left out to fit a comment; `--format json` has everything."
	var kept page
	room := limit - len(notice) - 8
	for _, paragraph := range p {
		if len(paragraph)+2 <= room {
			kept = append(kept, paragraph)
			room = room - len(paragraph) - 2
		}
	}
	if len(kept) < len(p) {
		kept.add(notice)
	}
	return kept
}
