package wording

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
)

func line(text string) layout.Line { return layout.Line{layout.Words(text)} }

func say(format string, args ...any) layout.Line { return line(fmt.Sprintf(format, args...)) }

// quoting ends a sentence with foreign text, or with a full stop if there is none.
func quoting(quote, format string, args ...any) layout.Line {
	quoted := inert.Line(quote, maxReason)
	if quoted == "" {
		return say(format+".", args...)
	}
	return append(say(format+":", args...), layout.Quote(quoted))
}

// short is a line of a few words, such as a version.
func short(text string) layout.Line { return line(inert.Line(text, maxName)) }

// quoted is a line that is all foreign text.
func quoted(text string, limit int) layout.Line {
	return layout.Line{layout.Quote(inert.Line(text, limit))}
}

func lines(sentences []string) (all []layout.Line) {
	for _, sentence := range sentences {
		all = append(all, line(sentence))
	}
	return all
}

func bullets(items ...[]layout.Line) layout.List { return layout.List{Items: slices.Concat(items...)} }

func notes(label string, sentences []string) layout.List {
	return layout.List{Label: label + ": ", Items: lines(sentences)}
}

func part(heading string, body ...layout.Block) layout.Part {
	return layout.Part{Heading: line(heading), Body: body}
}

func section(heading string, body ...layout.Block) layout.Section {
	return layout.Section{Heading: line(heading), Body: body}
}

func folded(summary string, body ...layout.Block) layout.Folded {
	return layout.Folded{Summary: summary, Body: body}
}

// list joins the first few items, and counts the rest.
func list(items []string) string {
	const shown = 5
	n := len(items)
	switch {
	case n > shown+1:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), n-shown)
	case n > 1:
		return strings.Join(items[:n-1], ", ") + " and " + items[n-1]
	}
	return strings.Join(items, "")
}
