package terragrunt

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/tfbisect/tfbisect/internal/builds/module"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

const registryScheme = "tfr://"

// callOf returns a unit's source as the module call that would fetch the same.
func callOf(source, home string) module.Call {
	call := module.Call{Address: module.UnitSource, Name: module.UnitSource, Source: source}
	if address, inRegistry := strings.CutPrefix(source, registryScheme); inRegistry {
		address, rawQuery, _ := strings.Cut(address, "?")
		query, _ := url.ParseQuery(rawQuery) // Terragrunt has accepted it
		call.Source = strings.TrimPrefix(address, "/")
		call.Constraint = query.Get("version")
	}
	if filepath.IsAbs(source) {
		dir, below, hasBelow := strings.Cut(source, "//")
		if relative, err := filepath.Rel(home, dir); err == nil {
			call.Source = "./" + filepath.ToSlash(relative)
		}
		if hasBelow {
			call.Source += "//" + below
		}
	}
	call.Installed = call.Exact()
	return call
}

// SourceOf returns what a unit's terraform.source says for a version of a module.
func SourceOf(t module.Target) string {
	if t.Version == "" {
		return t.Source
	}
	if host, _, _ := strings.Cut(t.Source, "/"); !strings.ContainsAny(host, ".:") {
		t.Source = "/" + t.Source
	}
	return registryScheme + t.Source + "?version=" + url.QueryEscape(t.Version)
}

// A textLine is a line of one of the user's files, which is given from the unit.
type textLine struct {
	file   string
	number int
	text   string
}

// placeCall finds the line that names a call's version, among the files that were evaluated.
func (e *evaluation) placeCall(call *module.Call) {
	var lines []textLine
	for _, file := range slices.Concat([]string{e.file}, slices.Sorted(maps.Keys(e.replaced))) {
		relative, err := filepath.Rel(e.home(), file)
		if err != nil {
			continue
		}
		text, _ := tflang.ReadText(file) // it has just been read
		for i, line := range strings.Split(string(text), "\n") {
			lines = append(lines, textLine{filepath.ToSlash(relative), i + 1, line})
		}
	}
	best := cmp.Or(lineOfVersion(lines, *call), textLine{file: filepath.Base(e.file), number: 1})
	call.File = best.file
	call.Line = best.number
}

// lineOfVersion returns the first of the lines that fit best, or the zero value. A shared file may give several modules
// the same version, so a line whose name the source uses comes before its equals.
func lineOfVersion(lines []textLine, call module.Call) (best textLine) {
	var used []string
	if i := slices.IndexFunc(lines, func(line textLine) bool { return isSource(line.text) }); i >= 0 {
		used = namesIn(lines[i].text)
	}
	bestFit := 0
	for _, line := range lines {
		fit := 2 * fitOf(line.text, call)
		if names := namesIn(line.text); fit > 0 && len(names) > 0 && slices.Contains(used, names[0]) {
			fit++
		}
		if fit > bestFit {
			best = line
			bestFit = fit
		}
	}
	return best
}

func namesIn(line string) []string {
	return strings.FieldsFunc(line, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && c != '_' && c != '-'
	})
}

func isSource(line string) bool {
	line = strings.Join(strings.Fields(line), "")
	return strings.HasPrefix(line, "source=") || strings.Contains(line, "{source=")
}

// fitOf says how surely a line is the one that names a call's version. It is 0 if it is not.
func fitOf(line string, call module.Call) int {
	line = strings.TrimSpace(line)
	label := call.Label()
	if call.Installed != nil {
		label = cmp.Or(call.Tag(call.Installed), label)
	}
	_, value, _ := strings.Cut(line, "=")
	hasLabel := strings.Contains(value, "="+label+`"`) || strings.Contains(value, "="+label+"&")
	switch {
	case strings.HasPrefix(line, "#"), strings.HasPrefix(line, "//"):
		return 0
	case hasLabel && isSource(line):
		return 4
	case hasLabel:
		return 3
	case strings.Contains(value, `"`+label+`"`), call.Installed != nil && strings.Contains(value, `"`+call.Label()+`"`):
		return 2
	case isSource(line):
		return 1
	}
	return 0
}
