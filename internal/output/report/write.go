package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"

	"github.com/tfbisect/tfbisect/runner/failure"
)

// Write writes the report as text, markdown or json. Only text has a style.
func (r *Report) Write(w io.Writer, format string, style Style) error {
	switch format {
	case "text":
		return put(w, r.text(style))
	case "markdown":
		return put(w, r.markdown())
	case "json":
		return writeJSON(w, r.forJSON())
	}
	return fmt.Errorf("a run has no %q format: use text, markdown or json", format)
}

// Write writes the check as text, markdown, json or junit. Only text has a style.
func (c *Check) Write(w io.Writer, format string, style Style) error {
	switch format {
	case "text":
		return put(w, c.text(style))
	case "markdown":
		return put(w, c.markdown())
	case "json":
		return writeJSON(w, c.forJSON())
	case "junit":
		return c.writeJUnit(w)
	}
	return fmt.Errorf("a check has no %q format: use text, markdown, json or junit", format)
}

func put(w io.Writer, text string) error {
	_, err := io.WriteString(w, text)
	return err
}

func writeJSON[T Report | Check | Upgrade](w io.Writer, answer *T) error {
	var raw, out strings.Builder
	enc := json.NewEncoder(&raw)
	enc.SetEscapeHTML(false) // keeps constraints readable
	enc.SetIndent("", "  ")
	if err := enc.Encode(answer); err != nil {
		return err
	}
	// The encoder lets through some characters that a terminal acts on.
	for _, r := range raw.String() {
		if !active(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return put(w, out.String())
}

// forJSON returns a copy whose lists are empty rather than null.
func (r *Report) forJSON() *Report {
	if r == nil {
		return nil
	}
	out := *r
	out.FormatVersion = FormatVersion
	out.Failure = failureForJSON(r.Failure)
	out.Expected = failureForJSON(r.Expected)
	out.Probes = orEmpty(r.Probes)
	out.Releases = orEmpty(r.Releases)
	out.Also = nil
	for _, also := range r.Also {
		out.Also = append(out.Also, also.forJSON())
	}
	if out.Providers == nil {
		out.Providers = map[string]string{}
	}
	if !r.hasRange() {
		out.LastGood = nil
		out.Before = nil
		out.Introduced = nil
		out.LastBad = nil
		out.After = nil
		out.Fixed = nil
	}
	return &out
}

func (c *Check) forJSON() *Check {
	out := *c
	out.FormatVersion = FormatVersion
	out.Cases = []Case{}
	for _, k := range c.Cases {
		k.Failure = failureForJSON(k.Failure)
		k.Bisect = k.Bisect.forJSON()
		out.Cases = append(out.Cases, k)
	}
	return &out
}

func failureForJSON(f *failure.Failure) *failure.Failure {
	if f == nil {
		return nil
	}
	out := *f
	out.Frames = orEmpty(f.Frames)
	out.Addresses = orEmpty(f.Addresses)
	return &out
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
