package minimize

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// inlining offers the variables and locals whose values can be written where they are used.
func (c *config) inlining() (p pass) {
	ids := c.ids(func(b *block) bool { return !c.frozen()[b.id] && c.substitutions(b.id) != nil })
	for _, id := range ids {
		p.names = append(p.names, "inline "+id)
	}
	p.without = func(picked []int) *config {
		next := c
		for _, id := range pick(ids, slices.Sorted(slices.Values(picked))) {
			splices := next.substitutions(id)
			if splices == nil {
				continue
			}
			next = next.spliced(splices)
			if next == nil {
				return nil
			}
			blocks := where(next.blocks, func(b *block) bool { return b.id != id })
			for i, b := range blocks {
				blocks[i] = next.detach(b, map[string]bool{id: true})
			}
			next = next.withBlocks(blocks)
		}
		return next
	}
	return p
}

// substitutions replaces each use of a variable or local. It returns nil if there is none,
// if one cannot be replaced, or if the result would be longer.
func (c *config) substitutions(of string) map[*block][]splice {
	defs := c.index().byID[of]
	def := defs[0]
	// A secret keeps its name, by which it is listed for review.
	if def.kind != "variable" && def.kind != "locals" || len(defs) > 1 || secretByName(def) {
		return nil
	}
	v, constant := c.valueOf(def)
	if !constant && (def.kind == "variable" || def.syntax == nil) {
		return nil
	}
	splices := map[*block][]splice{}
	uses := 0
	short := constant
	for _, b := range c.blocks {
		if b == def || b.dir() != def.dir() {
			continue
		}
		for _, refs := range b.refs {
			for _, ref := range refs {
				if len(ref) < 2 || head(b.dir(), tflang.ReferenceSteps(ref[:2])) != of {
					continue
				}
				if b.syntax == nil {
					return nil
				}
				s := splice{at: ref.SourceRange()}
				if constant {
					part, diags := ref[2:].TraverseRel(v)
					if diags.HasErrors() {
						return nil
					}
					s.text = valueTokens(part).Bytes()
				} else {
					s = splice{ref[:2].SourceRange(), def.operand()}
				}
				uses = uses + 1
				short = short && !bytes.Contains(s.text, []byte("\n"))
				splices[b] = append(splices[b], s)
			}
		}
	}
	if uses == 0 || uses > 1 && !short {
		return nil
	}
	return splices
}

// operand is a local's expression in a form that can stand inside any other.
func (b *block) operand() []byte {
	e := b.attrs[b.name()].Expr
	src := e.Range().SliceBytes(b.src)
	switch e.(type) {
	case *hclsyntax.ConditionalExpr, *hclsyntax.BinaryOpExpr, *hclsyntax.UnaryOpExpr, *hclsyntax.SplatExpr:
		return fmt.Appendf(nil, "(%s)", src)
	}
	return src
}

// valueOf returns the value of a local or variable, if it is a constant and the same in every call of its module.
func (c *config) valueOf(b *block) (cty.Value, bool) {
	if b.kind == "locals" {
		// In JSON a string is a template, which only a context makes HCL read as one.
		v, diags := b.attrs[b.name()].Expr.Value(&hcl.EvalContext{})
		return v, !diags.HasErrors() && v.IsWhollyKnown()
	}
	v, ok := b.constant("default")
	for i, call := range c.index().callers[b.dir()] {
		given, known := b.constant("default")
		if call.attrs[b.name()] != nil {
			given, known = call.constant(b.name())
		}
		if !known || call.syntax == nil || i > 0 && !given.RawEquals(v) {
			return cty.NilVal, false
		}
		v = given
		ok = true
	}
	if !ok || b.attrs["type"] == nil {
		return v, ok
	}
	want, defaults, diags := typeexpr.TypeConstraintWithDefaults(b.attrs["type"].Expr)
	if diags.HasErrors() {
		return cty.NilVal, false
	}
	if defaults != nil && !v.IsNull() {
		v = defaults.Apply(v)
	}
	v, err := convert.Convert(v, want)
	return v, err == nil
}
