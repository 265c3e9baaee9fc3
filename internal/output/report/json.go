package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// An Answer is a *Report, a *Check, an *Upgrade or a *Roots.
type Answer interface {
	// RunID is the id of the saved run, or "".
	RunID() string
	// WriteJSON writes the form that docs/reports.md describes.
	WriteJSON(w io.Writer) error
}

func (r *Report) RunID() string  { return r.Run }
func (c *Check) RunID() string   { return c.Run }
func (u *Upgrade) RunID() string { return u.Run }

func (r *Report) WriteJSON(w io.Writer) error  { return writeJSON(w, r.forJSON()) }
func (c *Check) WriteJSON(w io.Writer) error   { return writeJSON(w, c.forJSON()) }
func (u *Upgrade) WriteJSON(w io.Writer) error { return writeJSON(w, u.forJSON()) }

func writeJSON[T Report | Check | Upgrade | Roots](w io.Writer, answer *T) error {
	var raw, out strings.Builder
	enc := json.NewEncoder(&raw)
	enc.SetEscapeHTML(false) // keeps constraints readable
	enc.SetIndent("", "  ")
	if err := enc.Encode(answer); err != nil {
		return err
	}
	// The encoder lets through some characters that a terminal acts on.
	for _, r := range raw.String() {
		if !inert.Active(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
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
	if !r.HasRange() {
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

func (u *Upgrade) forJSON() *Upgrade {
	out := *u
	out.FormatVersion = FormatVersion
	out.Upgrades = []Dependency{}
	out.Warnings = nil
	for _, d := range u.Upgrades {
		findings := []*Report{}
		for _, f := range d.Findings {
			findings = append(findings, f.forJSON())
		}
		d.Findings = findings
		out.Upgrades = append(out.Upgrades, d)
	}
	for _, w := range u.Warnings {
		out.Warnings = append(out.Warnings, failureForJSON(w))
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
