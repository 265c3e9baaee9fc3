package module

import (
	"net/url"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A Target is one version of a module, as a call names it. Version is "" unless the source is a registry's.
type Target struct{ Source, Version string }

var refParameter = lazyregexp.New(`([?&]ref=)[^&]*`)

// At returns the target of another version of the same module.
func (c Call) At(v *version.Version) Target {
	if tag := c.Tag(v); tag != "" {
		return Target{Source: refParameter.ReplaceAllString(c.Source, "${1}"+url.QueryEscape(tag))}
	}
	return Target{Source: c.Source, Version: v.String()}
}

// Target returns what is installed for the call.
func (c Call) Target() Target {
	if _, inRegistry := c.registryAddress(); inRegistry && c.Installed != nil {
		return Target{Source: c.Source, Version: c.Installed.String()}
	}
	return Target{Source: c.Source}
}

// EditsFor returns the edits that make the call take a target, as the user would make them.
// An override file would not do: under one, Terraform ignores arguments that the module does not know.
func (c Call) EditsFor(t Target) []tflang.Edit {
	source := c.Declared.Attributes["source"]
	file := c.Declared.FileOf("source")
	edit := tflang.Edit{File: file, Range: source.Expr.Range(), Text: file.Quote(t.Source)}
	old := c.Declared.Attributes["version"]
	switch {
	case old == nil && t.Version == "":
		return []tflang.Edit{edit}
	case old == nil && tflang.IsJSON(file.Name):
		edit.Text += `, "version": ` + file.Quote(t.Version)
		return []tflang.Edit{edit}
	case old == nil:
		edit.Text += "\nversion = " + file.Quote(t.Version)
		return []tflang.Edit{edit}
	}
	file = c.Declared.FileOf("version")
	switch {
	case t.Version != "":
		return []tflang.Edit{edit, {File: file, Range: old.Expr.Range(), Text: file.Quote(t.Version)}}
	case tflang.IsJSON(file.Name):
		return []tflang.Edit{edit, {File: file, Range: old.NameRange, Text: `"//"`}} // which is a comment there
	}
	return []tflang.Edit{edit, {File: file, Range: old.Range}}
}
