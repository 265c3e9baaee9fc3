package minimize

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// A block is one top-level block, or one local value. It never changes: an edit makes another.
type block struct {
	file, kind string
	labels     []string
	// id is the module's directory and the name by which the block is referred to.
	// A block in an override file shares the id of the one it overrides.
	id string
	// src is the whole block in native syntax, or only its body in JSON.
	src []byte
	// syntax is nil for JSON.
	syntax *hclsyntax.Block
	attrs  hcl.Attributes
	// refs holds the references under each top-level argument or nested block type.
	refs map[string][]hcl.Traversal
}

// parseBlock makes a block of src. The serial number tells apart blocks that have no name.
func parseBlock(file string, src []byte, serial int) (*block, error) {
	src = tidy(src)
	f, diags := hclsyntax.ParseConfig(src, file, hcl.InitialPos)
	if diags.HasErrors() {
		return nil, diags
	}
	syntax := f.Body.(*hclsyntax.Body).Blocks[0]
	b := &block{
		file: file, kind: syntax.Type, labels: syntax.Labels, src: src, syntax: syntax,
		attrs: hcl.Attributes{}, refs: map[string][]hcl.Traversal{},
	}
	for name, a := range syntax.Body.Attributes {
		b.attrs[name] = a.AsHCLAttribute()
		b.refs[name] = a.Expr.Variables()
	}
	for _, nested := range syntax.Body.Blocks {
		b.refs[nested.Type] = append(b.refs[nested.Type], references(nested.Body)...)
	}
	b.identify(serial)
	return b, nil
}

func references(body *hclsyntax.Body) (refs []hcl.Traversal) {
	for _, a := range body.Attributes {
		refs = append(refs, a.Expr.Variables()...)
	}
	for _, nested := range body.Blocks {
		refs = append(refs, references(nested.Body)...)
	}
	return refs
}

func (b *block) identify(serial int) {
	name := append([]string{b.kind}, b.labels...)
	switch {
	case b.kind == "resource":
		name = b.labels
	case b.kind == "variable":
		name[0] = "var"
	case b.kind == "locals":
		name = slices.AppendSeq([]string{"local"}, maps.Keys(b.attrs))
	case b.kind == "provider" && b.attrs["alias"] != nil:
		name = append(name, b.text("alias"))
	case len(b.labels) == 0:
		name = append(name, fmt.Sprint(serial))
	}
	b.id = id(b.dir(), name...)
}

func id(dir string, name ...string) string { return dir + "\x00" + strings.Join(name, ".") }

func (b *block) dir() string { return path.Dir(b.file) }

// name is the last label, or the name of a local value.
func (b *block) name() string {
	if len(b.labels) > 0 {
		return b.labels[len(b.labels)-1]
	}
	return b.id[strings.LastIndex(b.id, ".")+1:]
}

func (b *block) isResource() bool {
	return slices.Contains([]string{"resource", "data", "ephemeral", "action"}, b.kind)
}

// constant returns the value of an argument that needs no context.
func (b *block) constant(name string) (cty.Value, bool) {
	if b.attrs[name] == nil {
		return cty.NilVal, false
	}
	v, diags := b.attrs[name].Expr.Value(nil)
	return v, !diags.HasErrors() && v.IsWhollyKnown()
}

func (b *block) text(name string) string {
	if b.attrs[name] == nil {
		return ""
	}
	return tflang.LiteralText(b.attrs[name].Expr)
}

// source is an expression as written, less the quotes that JSON and old configurations put around references.
func (b *block) source(e hcl.Expression) string {
	return strings.Trim(string(e.Range().SliceBytes(b.src)), `"`)
}

// reparse returns the block with another source, or nil if that is not valid.
func (b *block) reparse(src []byte) *block {
	var next *block
	if b.syntax == nil {
		next, _ = parseJSONBlock(b.file, b.kind, b.labels, src, 0)
	} else {
		next, _ = parseBlock(b.file, src, 0)
	}
	if next != nil {
		next.id = b.id
	}
	return next
}

// edit changes a block in native syntax. Should the result not be valid, the block stays as it is.
func (b *block) edit(change func(*hclwrite.Body)) *block {
	// hclwrite cannot add to a block that is written on one line.
	inner := b.syntax.OpenBraceRange.End.Byte
	end := b.syntax.CloseBraceRange.Start.Byte
	src := fmt.Appendf(nil, "%s\n%s\n%s", b.src[:inner], b.src[inner:end], b.src[end:])
	f, diags := hclwrite.ParseConfig(src, b.file, hcl.InitialPos)
	if diags.HasErrors() {
		return b
	}
	change(f.Body().Blocks()[0].Body())
	return cmp.Or(b.reparse(f.Bytes()), b)
}

func (b *block) unset(name string) *block {
	switch {
	case b.attrs[name] == nil:
		return b
	case b.syntax == nil:
		return b.setJSON(name, nil)
	}
	return b.edit(func(body *hclwrite.Body) { body.RemoveAttribute(name) })
}

func (b *block) set(name string, v cty.Value) *block {
	if b.syntax == nil {
		return b.setJSON(name, valueJSON(v))
	}
	return b.edit(func(body *hclwrite.Body) { body.SetAttributeRaw(name, valueTokens(v)) })
}

func (b *block) setToVariable(name, variable string) *block {
	if b.syntax == nil {
		return b.set(name, cty.StringVal("${var."+variable+"}"))
	}
	return b.edit(func(body *hclwrite.Body) {
		body.SetAttributeTraversal(name, hcl.Traversal{hcl.TraverseRoot{Name: "var"}, hcl.TraverseAttr{Name: variable}})
	})
}

// A splice replaces part of an expression, which hclwrite holds only as tokens.
type splice struct {
	at   hcl.Range
	text []byte
}

// spliced applies splices that do not overlap. It returns nil if the result is not valid.
func (b *block) spliced(splices []splice) *block {
	slices.SortFunc(splices, func(x, y splice) int { return y.at.Start.Byte - x.at.Start.Byte })
	src := b.src
	for _, s := range splices {
		src = slices.Concat(src[:s.at.Start.Byte], s.text, src[s.at.End.Byte:])
	}
	return b.reparse(src)
}

// cut deletes an element of a tuple or object, with the comma or line end after it.
func (b *block) cut(at hcl.Range) splice {
	for _, next := range []byte{',', '\n'} {
		if at.End.Byte < len(b.src) && b.src[at.End.Byte] == next {
			at.End.Byte++
		}
	}
	return splice{at: at}
}
