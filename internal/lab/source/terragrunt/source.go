package terragrunt

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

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

// placeCall finds the line that names a call's version, among the files that were evaluated.
func (e *evaluation) placeCall(call *module.Call) {
	call.File = filepath.Base(e.file)
	call.Line = 1
	best := 0
	for _, file := range slices.Concat([]string{e.file}, slices.Sorted(maps.Keys(e.replaced))) {
		text, _ := tflang.ReadText(file) // it has just been read
		for i, line := range strings.Split(string(text), "\n") {
			relative, err := filepath.Rel(e.home(), file)
			if fit := fitOf(line, *call); fit > best && err == nil {
				best = fit
				call.File = filepath.ToSlash(relative)
				call.Line = i + 1
			}
		}
	}
}

// fitOf says how surely a line is the one that names a call's version. It is 0 if it is not.
func fitOf(line string, call module.Call) int {
	line = strings.TrimSpace(line)
	label := call.Label()
	if call.Installed != nil {
		label = cmp.Or(call.Tag(call.Installed), label)
	}
	name, value, _ := strings.Cut(line, "=")
	isSource := strings.TrimSpace(name) == "source" || strings.Contains(strings.Join(strings.Fields(line), ""), "{source=")
	hasLabel := strings.Contains(value, "="+label+`"`) || strings.Contains(value, "="+label+"&")
	switch {
	case strings.HasPrefix(line, "#"), strings.HasPrefix(line, "//"):
		return 0
	case hasLabel && isSource:
		return 4
	case hasLabel:
		return 3
	case strings.Contains(value, `"`+label+`"`), call.Installed != nil && strings.Contains(value, `"`+call.Label()+`"`):
		return 2
	case isSource:
		return 1
	}
	return 0
}
