package issue

import (
	"bytes"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	gmtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A passage is the inside of one code fence, or the text between two.
type passage struct {
	lines  []line
	fenced bool
	info   string // what follows the opening fence
}

type line struct {
	text   string
	number int
	// heading is that of the section which the line begins or lies in, in lower case.
	heading string
	// post counts the comments that `gh issue view --comments` has begun so far.
	post int
}

func textOf(lines []line) string {
	var text strings.Builder
	for _, l := range lines {
		text.WriteString(l.text + "\n")
	}
	return text.String()
}

var spacing = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\u00a0", " ", "\ufeff", "", "\u200b", "")

// normalise undoes what terminals, browsers and Windows do to a text.
func normalise(text string) string {
	// The colour may be all that parts an error from the text before it.
	text = strings.ReplaceAll(spacing.Replace(text), "[31mError: ", "[31m Error: ")
	var plain strings.Builder
	for l := range strings.SplitSeq(text, "\n") {
		if strings.Contains(l, "\x1b") {
			l = ansi.Strip(l)
		}
		plain.WriteString(strings.TrimRight(l, " \t") + "\n")
	}
	return plain.String()
}

// onlyComments reads no HTML but comments. A fence directly below <details> is then still a fence, as its author meant.
type onlyComments struct{ parser.BlockParser }

func (p onlyComments) Open(parent ast.Node, r gmtext.Reader, c parser.Context) (ast.Node, parser.State) {
	if next, _ := r.PeekLine(); !bytes.HasPrefix(bytes.TrimSpace(next), []byte("<!--")) {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, r, c)
}

// parseMarkdown finds the blocks of a text. Indented code is left to count as prose, which is searched for code too.
func parseMarkdown(source []byte) ast.Node {
	return parser.NewParser(parser.WithBlockParsers(
		util.Prioritized(parser.NewListParser(), 1), util.Prioritized(parser.NewListItemParser(), 2),
		util.Prioritized(parser.NewCodeBlockParser(), 3), util.Prioritized(parser.NewATXHeadingParser(), 4),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 5), util.Prioritized(parser.NewBlockquoteParser(), 6),
		util.Prioritized(onlyComments{parser.NewHTMLBlockParser()}, 7),
		util.Prioritized(parser.NewParagraphParser(), 8),
	)).Parse(gmtext.NewReader(source))
}

var (
	// markup is what stands in prose without being its text: quotation marks, comments, fences and tags.
	markup = lazyregexp.New(`^(?: {0,3}> ?)+|<!--.*?-->|(?:\x60{3,}|~{3,})[\w-]*|` +
		`</?(?:details|pre|code|p|br)(?: \w+)?/?>`)
	// deepNesting costs the Markdown parser quadratic time, and is in no honest text.
	deepNesting = lazyregexp.New(`(?m)^(?:[ \t]*(?:>|[-*+] |\d+[.)] )){20,}`)
)

// split cuts a normalised text into passages, without its HTML comments.
func split(text string) []passage {
	source := []byte(deepNesting.ReplaceAllString(text, ""))
	var lines []line
	var starts []int
	offset := 0
	for l := range strings.Lines(string(source)) {
		lines = append(lines, line{text: withoutMarkup(l), number: len(lines) + 1})
		starts = append(starts, offset)
		offset = offset + len(l)
	}
	lineOf := func(s gmtext.Segment) int {
		next, _ := slices.BinarySearch(starts, s.Start+1)
		return next - 1
	}

	var passages []passage
	done := 0
	_ = ast.Walk(parseMarkdown(source), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering || node.Type() != ast.TypeBlock || node.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		first := lineOf(node.Lines().At(0))
		end := first + node.Lines().Len()
		switch node := node.(type) {
		case *ast.HTMLBlock:
			if node.HasClosure() {
				end = lineOf(node.ClosureLine) + 1
			}
			for i := first; i < end; i++ {
				_, lines[i].text, _ = strings.Cut(string(source[starts[i]:lineEnd(source, starts[i])]), "-->")
			}
		case *ast.FencedCodeBlock:
			fence := passage{lines: lines[first:end], fenced: true}
			for i := range fence.lines {
				segment := node.Lines().At(i)
				fence.lines[i].text = strings.TrimSuffix(string(segment.Value(source)), "\n")
			}
			if node.Info != nil {
				fence.info = string(node.Info.Segment.Value(source))
			}
			lines[first-1].text = "" // the opening fence
			passages = append(passages, passage{lines: lines[done:first]}, fence)
			done = end
		}
		return ast.WalkContinue, nil
	})
	passages = append(passages, passage{lines: lines[done:]})
	markSections(passages)
	return passages
}

func withoutMarkup(text string) string {
	text = markup.ReplaceAllString(strings.TrimSuffix(text, "\n"), "")
	if code := strings.TrimLeft(text, "*`"); blockStart.MatchString(code) { // emphasis in place of a fence
		return code
	}
	return text
}

func lineEnd(source []byte, start int) int { return start + bytes.IndexByte(source[start:], '\n') }

var (
	// markedHeading leaves out a single #, which is a title or a comment in code that has no fence.
	markedHeading = lazyregexp.New(`^\s*(?:#{2,6} +(.+)|\*\*([^*]+)\*\*:?|<summary>(.+)</summary>)$`)
	// plainHeading is one of the issue templates', in text that was copied from a browser.
	plainHeading = lazyregexp.New(`(?i)^\s*(?:# )?([a-z ,&/-]{0,50}(?:versions?|configuration(?: files)?|` +
		`behaviou?r|to reproduce|output(?: snippet)?|workarounds?|factoids|affected resource)(?:\(s\))?):?$`)
	// ghField is a line of the header that gh puts before an issue or a comment.
	ghField = lazyregexp.New(`^([a-z-]+):(?:\t|$)`)
)

func markSections(passages []passage) {
	heading := ""
	post := 0
	inTitle := false
	for _, p := range passages {
		for i, l := range p.lines {
			inTitle = strings.HasPrefix(l.text, "title:\t") || inTitle && ghField.MatchString(l.text)
			switch title := headingOf(l.text); {
			case strings.HasPrefix(l.text, "author:\t") && !inTitle:
				heading = ""
				post = post + 1
			case title != "" && !p.fenced:
				heading = title
			}
			p.lines[i].heading = heading
			p.lines[i].post = post
		}
	}
}

func headingOf(text string) string {
	m := markedHeading.FindStringSubmatch(text)
	if m == nil && len(text) < 100 && len(strings.Fields(text)) <= 6 {
		m = plainHeading.FindStringSubmatch(text)
	}
	if m == nil {
		return ""
	}
	return strings.ToLower(strings.Join(m[1:], ""))
}
