package write

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

func describe(dir string, changes []change, drafts []*Draft) *report.Write {
	mask := func(text string) string { return maskAll(drafts, text) }
	nameOf := func(path string) string {
		if relative, err := filepath.Rel(dir, path); err == nil { // it may be on another drive
			path = relative
		}
		return mask(filepath.ToSlash(path))
	}
	result := &report.Write{Files: []string{}}
	// The lock files come last, as a long diff is cut short.
	isLock := func(c change) bool { return filepath.Base(c.path) == tflang.LockFileName }
	locks := slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return !isLock(c) })
	for _, c := range slices.Concat(slices.DeleteFunc(slices.Clone(changes), isLock), locks) {
		result.Files = append(result.Files, nameOf(c.path))
		result.Diff += c.diff(nameOf(c.path), mask)
	}
	for _, d := range drafts {
		if d.lock.isPending() {
			result.NotShown = append(result.NotShown, nameOf(d.lock.path))
		}
	}
	result.Files = append(result.Files, result.NotShown...)
	return result
}

// A source may log in with a user and a password, or with a parameter.
var (
	sourceLogin     = lazyregexp.New(`(://)[^/\s"]*(:[^/\s"]*)@`)
	sourceParameter = lazyregexp.New(`(?i)([?&][\w-]*(?:key|token|sig|secret|password|credential)[\w-]*=)[^&"\s]+`)
)

// maskAll hides the secrets of every root, and whatever has the place of one in a source.
func maskAll(drafts []*Draft, text string) string {
	for _, d := range drafts {
		if d.root != nil {
			text = d.root.session.Journal.Mask(text)
		}
	}
	return sourceParameter.ReplaceAllString(sourceLogin.ReplaceAllString(text, "${1}[redacted]@"), "${1}[redacted]")
}

// longestLine is the most that is shown of a line. A generated file may be all one line, secrets and all.
const longestLine = 300

// diff is in the unified format. It has no lines of context, as those could hold anything.
func (c change) diff(name string, mask func(string) string) string {
	text := fmt.Sprintf("--- a/%s\n+++ b/%s\n", name, name)
	shift := 0
	for _, h := range c.hunks() {
		line := strings.Count(c.text[:h.start], "\n") + 1
		removed := slices.Collect(strings.Lines(h.text()))
		added := slices.Collect(strings.Lines(h.applied(h.edits)))
		for len(removed) > 0 && len(added) > 0 && removed[0] == added[0] {
			removed = removed[1:]
			added = added[1:]
			line++
		}
		for len(removed) > 0 && len(added) > 0 && removed[len(removed)-1] == added[len(added)-1] {
			removed = removed[:len(removed)-1]
			added = added[:len(added)-1]
		}
		text += fmt.Sprintf("@@ -%s +%s @@\n", lineRange(line, len(removed)), lineRange(line+shift, len(added)))
		shift += len(added) - len(removed)
		if slices.ContainsFunc(removed, func(line string) bool { return len(line) > longestLine }) {
			removed, added = h.excerpts()
		}
		text += marked("-", removed, mask) + marked("+", added, mask)
	}
	return text
}

// A hunk is some whole lines, and the edits in them.
type hunk struct {
	span
	edits []edit
}

func (c change) hunks() (hunks []hunk) {
	for _, e := range c.edits {
		start, _ := c.lineAround(e.start)
		_, end := c.lineAround(e.end)
		if len(hunks) == 0 || start > hunks[len(hunks)-1].end {
			hunks = append(hunks, hunk{span: span{c.file, start, end}})
		}
		h := &hunks[len(hunks)-1]
		h.end = end
		h.edits = append(h.edits, e)
	}
	return hunks
}

// excerpts stand in for long lines, and have only what is edited.
func (h hunk) excerpts() (removed, added []string) {
	before := "…"
	after := "…"
	for _, e := range h.edits {
		before += e.text() + "…"
		after += e.with + "…"
	}
	return slices.Collect(strings.Lines(before + "\n")), slices.Collect(strings.Lines(after + "\n"))
}

// lineRange names no lines by the one before them.
func lineRange(first, count int) string {
	if count == 0 {
		first--
	}
	return fmt.Sprintf("%d,%d", first, count)
}

func marked(sign string, lines []string, mask func(string) string) (text string) {
	for _, line := range lines {
		text += sign + mask(line)
		if !strings.HasSuffix(line, "\n") {
			text += "\n\\ No newline at end of file\n"
		}
	}
	return text
}
