// Package layout prints a list of blocks for a terminal, or as a GitHub comment. It takes all text for
// foreign: none can act on a terminal, or become markup, a mention or a link.
package layout

// maxSpan is the most that is printed of one span, in bytes.
const maxSpan = 1500

// A Line is a sentence or a table's cell. A space is printed between its spans.
type Line []Span

// A Span is a piece of a line. An empty one is left out.
type Span struct {
	kind        spanKind
	text, url   string
	punctuation string
}

type spanKind int

const (
	wordsSpan spanKind = iota
	quoteSpan
	markSpan
	linkSpan
	citationSpan
)

// Words is running text. A comment puts in code what is in backticks, and whatever is no ordinary word.
func Words(text string) Span { return Span{kind: wordsSpan, text: text} }

// Quote is text that a comment shows as code.
func Quote(text string) Span { return Span{kind: quoteSpan, text: text} }

// Link leads to a web page. A terminal shows the address below the line, and not the label.
func Link(label, url string) Span { return Span{kind: linkSpan, text: label, url: url} }

// Citation is a Link that is no part of the sentence, and so is put in brackets.
func Citation(label, url string) Span { return Span{kind: citationSpan, text: label, url: url} }

// Then puts a punctuation mark right after the span. It is printed as it is.
func (s Span) Then(punctuation string) Span {
	s.punctuation = punctuation
	return s
}

// A Block is a part of a page. One that is empty prints nothing.
type Block interface {
	Sketch
	// markdown should keep within room bytes, or the block is left out.
	markdown(c *comment, room int) string
}

// A Sketch is what a terminal can show. Only a Checklist and a Strip are no Block too.
type Sketch interface {
	// text returns lines. indent is "" at the top of a page, where blank lines set blocks apart.
	text(s Style, indent string) []string
}

// A Title begins a page. A terminal shows Subtitle right below it.
type Title struct{ Line, Subtitle Line }

// A Paragraph is a line on its own.
type Paragraph Line

// A Footnote is a paragraph that a terminal shows faintly.
type Footnote Line

// A List has bullets in a comment. On a terminal, each item begins with Label.
type List struct {
	Label string
	Items []Line
}

// Code is lines that are kept apart, cut to Limit bytes. Without a Language they are a program's
// output, which a terminal wraps.
type Code struct {
	Caption        Line
	Language, Text string
	Limit          int
}

// A Table has as many rows as fit in Limit bytes. A terminal, being too narrow, shows Sketch instead.
type Table struct {
	Header []string
	Rows   [][]Line
	Limit  int
	Sketch Sketch
}

// A Checklist is lines that each begin with a mark. It is indented, unless it is Flush.
type Checklist struct {
	Entries []Entry
	Flush   bool
}

// An Entry is a line of a Checklist, and what goes below it.
type Entry struct {
	Mark    Mark
	Line    Line
	Details []Block
}

// A Section is blocks under a heading, which is shown even if they are empty.
// On a terminal, Label hangs before the heading.
type Section struct {
	Label   string
	Heading Line
	Body    []Block
}

// A Part is blocks that have a heading only in a comment, and only if they are not empty.
type Part struct {
	Heading Line
	Body    []Block
}

// Folded is blocks that a comment hides until Summary is clicked. A terminal shows them as a section.
type Folded struct {
	Summary string
	Body    []Block
}

// CommentOnly is blocks for readers who did not make the run. A terminal leaves them out.
type CommentOnly []Block

// Optional is blocks that get the room in a comment that the blocks around them leave.
type Optional []Block
