package wording

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// symptom shows a failure, and the changes that come with it or that it consists of.
func symptom(f *failure.Failure, changes []report.Change) layout.Code {
	all := changeLines(changes)
	if f != nil && (len(changes) == 0 || f.Kind != failure.Diff) {
		all = slices.Concat(signature(f), Locations(f.Locations), all)
	}
	return layout.Code{Text: strings.Join(all, "\n"), Limit: maxTrace / 2}
}

// signature returns the lines that tell one failure from another.
func signature(f *failure.Failure) []string {
	all, _ := beginning(f.Message)
	if len(f.Frames) > 0 {
		where := "in " + path.Base(f.Frames[0])
		if f.RPC != "" {
			where += " (" + f.RPC + ")"
		}
		all = append(all, inert.Line(where, maxReason))
	} else if f.RPC != "" {
		all = append(all, inert.Line("in "+f.RPC, maxName))
	}
	with := "with " + list(f.Addresses)
	if len(f.Addresses) > 1 && (f.Kind == failure.Crash || f.Kind == failure.Timeout) {
		with += " in flight"
	}
	if len(f.Addresses) > 0 {
		all = append(all, inert.Line(with, maxReason))
	}
	return all
}

// Locations shows the first few locations, each with the beginning of its code.
func Locations(locations []failure.Location) (all []string) {
	const most, maxCode = 3, 120
	for _, at := range locations[:min(len(locations), most)] {
		place := fmt.Sprintf("at %s:%d", inert.Line(at.File, maxReason), at.Line)
		if at.Code != "" {
			place += ": " + inert.Line(at.Code, maxCode)
		}
		all = append(all, place)
	}
	if len(locations) > most {
		all = append(all, fmt.Sprintf("and %d more", len(locations)-most))
	}
	return all
}

// beginning returns the first lines of a message, and whether there is more.
func beginning(message string) (first []string, cut bool) {
	const maxLines = 8
	all := strings.Split(inert.Clip(message, maxMessage/2), "\n")
	all = slices.DeleteFunc(all, func(line string) bool { return strings.TrimSpace(line) == "" })
	if len(all) > maxLines {
		return append(all[:maxLines], "…"), true
	}
	return all, len(message) > maxMessage/2
}

// inFull is what a signature leaves out, with up to limit bytes of the stack.
func inFull(f *failure.Failure, limit int) (all layout.CommentOnly) {
	if f == nil {
		return nil
	}
	if _, cut := beginning(f.Message); cut {
		all = append(all, folded("Full message", layout.Code{Text: f.Message, Limit: maxMessage}))
	}
	stack := cmp.Or(f.Trace, strings.Join(f.Frames, "\n"))
	return append(all, folded("Stack trace", layout.Code{Text: stack, Limit: limit}))
}
