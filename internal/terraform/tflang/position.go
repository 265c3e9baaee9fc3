package tflang

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
)

// An Element is a block or an argument. JSON does not tell them apart: there it is a property, and a label is one too.
type Element struct {
	Name    string // a block's type
	Labels  []string
	IsBlock bool
	Range   hcl.Range // of the whole, to be cut out of File.Bytes
}

// File returns the file with this base name, or nil.
func (m *Module) File(name string) *File {
	if i := slices.IndexFunc(m.Files, func(f *File) bool { return f.Name == name }); i >= 0 {
		return m.Files[i]
	}
	return nil
}

// ElementsAt lists the elements that take in a line, the outermost first. Of several on one line it follows the first.
func (f *File) ElementsAt(line int) []Element {
	if body, ok := f.Body.(*hclsyntax.Body); ok {
		return elementsAt(body, line)
	}
	document, _ := hcljson.ParseExpression(f.Bytes, f.Body.MissingItemRange().Filename)
	return propertiesAt(document, line)
}

func hasLine(r hcl.Range, line int) bool { return r.Start.Line <= line && line <= r.End.Line }

func elementsAt(body *hclsyntax.Body, line int) []Element {
	for _, a := range body.Attributes {
		if hasLine(a.Range(), line) {
			return []Element{{Name: a.Name, Range: a.Range()}}
		}
	}
	for _, b := range body.Blocks {
		if hasLine(b.Range(), line) {
			block := Element{Name: b.Type, Labels: b.Labels, IsBlock: true, Range: b.Range()}
			return append([]Element{block}, elementsAt(b.Body, line)...)
		}
	}
	return nil
}

func propertiesAt(value hcl.Expression, line int) []Element {
	items, _ := hcl.ExprList(value)
	for _, item := range items {
		if hasLine(item.Range(), line) {
			return propertiesAt(item, line)
		}
	}
	pairs, _ := hcl.ExprMap(value)
	for _, pair := range pairs {
		if whole := hcl.RangeBetween(pair.Key.Range(), pair.Value.Range()); hasLine(whole, line) {
			return append([]Element{{Name: LiteralText(pair.Key), Range: whole}}, propertiesAt(pair.Value, line)...)
		}
	}
	return nil
}
