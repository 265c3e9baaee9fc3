package layout

import (
	"cmp"
	"html"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/output/inert"
)

// MaxComment is GitHub's limit on a comment, in characters. Counting bytes errs on the safe side.
const MaxComment = 65536

// maxList keeps one list from crowding out the rest of a comment.
const maxList = 5000

// Markdown prints blocks as a GitHub comment. To fit, it drops whole blocks only, as a cut could leave
// foreign text outside its fence.
func Markdown(blocks []Block) string {
	const notice = "\n\nSome sections were left out to fit a comment; `--format json` has everything."
	var c comment
	text := c.fit(blocks, MaxComment-len(notice)-2)
	if c.cut {
		text += notice
	}
	return text + "\n"
}

// A comment is being printed. cut is set once a block did not fit.
type comment struct{ cut bool }

func (c *comment) fit(blocks []Block, room int) string {
	parts := make([]string, len(blocks))
	for _, late := range []bool{false, true} {
		for i, block := range blocks {
			if _, optional := block.(Optional); optional != late {
				continue
			}
			part := block.markdown(c, room-len(gap))
			if part != "" && len(part)+len(gap) > room {
				c.cut = true
			} else if part != "" {
				parts[i] = part
				room -= len(part) + len(gap)
			}
		}
	}
	return joined(parts...)
}

// gap sets blocks apart.
const gap = "\n\n"

// joined puts a gap between the parts that are not empty.
func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), gap)
}

// around puts blocks between two lines, or returns "" if they are empty.
func (c *comment) around(before string, body []Block, after string, room int) string {
	text := c.fit(body, room-len(before+gap+gap+after))
	if text == "" {
		return ""
	}
	return joined(before, text, after)
}

func (l Line) inline() string {
	var parts []string
	for _, span := range l {
		if text := span.inline(); text != "" {
			parts = append(parts, text+span.punctuation)
		}
	}
	return strings.Join(parts, " ")
}

func (s Span) inline() string {
	switch {
	case s.kind == markSpan:
		return s.text
	case s.kind == quoteSpan:
		return code(s.text)
	case s.kind == wordsSpan:
		return prose(s.text)
	case !CanLink(s.url):
		return ""
	case s.kind == citationSpan:
		return "([" + prose(s.text) + "](" + s.url + "))"
	}
	return "[" + prose(s.text) + "](" + s.url + ")"
}

func (t Title) markdown(*comment, int) string {
	return joined("### "+t.Line.inline(), t.Subtitle.inline())
}

func (p Paragraph) markdown(*comment, int) string { return Line(p).inline() }
func (f Footnote) markdown(*comment, int) string  { return Line(f).inline() }

func (l List) markdown(*comment, int) string {
	var lines []string
	for _, item := range l.Items {
		lines = append(lines, "- "+item.inline())
	}
	return joinWithin(maxList, lines)
}

func (c Code) markdown(*comment, int) string {
	if c.Text == "" {
		return ""
	}
	inner, fence := fenced(inert.Clip(c.Text, c.Limit), "```")
	return joined(c.Caption.inline(), fence+cmp.Or(c.Language, "text")+"\n"+inner+"\n"+fence)
}

func (t Table) markdown(*comment, int) string {
	if len(t.Rows) == 0 {
		return ""
	}
	lines := []string{row(slices.Clone(t.Header)) + "\n" + strings.Repeat("|---", len(t.Header)) + "|"}
	for _, r := range t.Rows {
		var cells []string
		for _, cell := range r {
			cells = append(cells, cell.inline())
		}
		lines = append(lines, row(cells))
	}
	return joinWithin(t.Limit, lines)
}

func (s Section) markdown(c *comment, room int) string {
	heading := "#### " + s.Label + s.Heading.inline()
	return cmp.Or(c.around(heading, s.Body, "", room), heading)
}

func (p Part) markdown(c *comment, room int) string {
	return c.around("#### "+p.Heading.inline(), p.Body, "", room)
}

// The summary is HTML, in which backticks make no code.
func (f Folded) markdown(c *comment, room int) string {
	summary := html.EscapeString(inert.Line(f.Summary, maxSpan))
	if strings.Contains(prose(f.Summary), "`") {
		summary = "<code>" + summary + "</code>"
	}
	return c.around("<details><summary>"+summary+"</summary>", f.Body, "</details>", room)
}

func (o CommentOnly) markdown(c *comment, room int) string { return c.fit(o, room) }
func (o Optional) markdown(c *comment, room int) string    { return c.fit(o, room) }
