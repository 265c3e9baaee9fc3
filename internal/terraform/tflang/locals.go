package tflang

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
)

// LocalAt returns what is written for a reference such as local.versions.aws, or nil if that is not among the locals.
func LocalAt(locals hcl.Attributes, ref hcl.Traversal) hcl.Expression {
	local := locals[AttrName(ref)]
	if ref.RootName() != "local" || local == nil {
		return nil
	}
	expr := local.Expr
	for _, step := range ref[2:] {
		expr = itemOf(expr, step)
		if expr == nil {
			return nil
		}
	}
	return expr
}

// itemOf returns the item of a written-out object that a step such as .aws or ["aws"] selects, or nil.
func itemOf(object hcl.Expression, step hcl.Traverser) hcl.Expression {
	var key string
	switch step := step.(type) {
	case hcl.TraverseAttr:
		key = step.Name
	case hcl.TraverseIndex:
		key, _ = AsString(step.Key)
	}
	items, _ := hcl.ExprMap(object) // none if it is no object
	for _, item := range slices.Backward(items) {
		if LiteralText(item.Key) == key {
			return item.Value
		}
	}
	return nil
}
