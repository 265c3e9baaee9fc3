// Package wording puts an answer into words: one list of blocks, which package layout prints for a
// terminal or as a comment. It also writes a check as JUnit.
package wording

import (
	"fmt"
	"io"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

// Limits, in bytes, on foreign text in the formats for people. JSON has it whole.
const (
	maxName     = 80
	maxReason   = 300
	maxSentence = 1500
	maxMessage  = 2000
	maxTrace    = 12000
)

// Write writes an answer as text, markdown or json, or a check as junit. Only text has a style.
func Write(w io.Writer, a report.Answer, format string, style layout.Style) error {
	c, isCheck := a.(*report.Check)
	switch {
	case format == "text":
		return put(w, layout.Text(of(a).blocks(), style))
	case format == "markdown":
		return put(w, layout.Markdown(of(a).blocks()))
	case format == "json":
		return a.WriteJSON(w)
	case format == "junit" && isCheck:
		return check{c}.writeJUnit(w)
	}
	return fmt.Errorf("this answer has no %q format: use text, markdown or json, or junit for a check", format)
}

// Headline returns an answer in one line.
func Headline(a report.Answer) string { return inert.Line(of(a).headline(), maxSentence) }

// A worded answer can say what it found, in a line and in full.
type worded interface {
	headline() string
	blocks() []layout.Block
}

type (
	result  struct{ *report.Report }
	check   struct{ *report.Check }
	upgrade struct{ *report.Upgrade }
)

func of(a report.Answer) worded {
	switch a := a.(type) {
	case *report.Check:
		return check{a}
	case *report.Upgrade:
		return upgrade{a}
	case *report.Roots:
		return roots{a}
	}
	return result{a.(*report.Report)}
}

func put(w io.Writer, text string) error {
	_, err := io.WriteString(w, text)
	return err
}
