package workspace

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// isDynamic reports whether an entry of required_providers uses locals or variables, as Terraform allows from 1.17:
// https://github.com/hashicorp/terraform/pull/39153
// The sandbox keeps such an entry as it is written, so that the CLI refuses whatever it would refuse the user.
func isDynamic(entry tflang.RequiredProvider) bool {
	return slices.ContainsFunc([]hcl.Expression{entry.Source, entry.Version}, func(expr hcl.Expression) bool {
		return expr != nil && len(expr.Variables()) > 0
	})
}

// evaluateRequirements works out the dynamic entries of n's module. As their values may differ from
// one call to the next, n then has a copy of the module to itself.
func (n *call) evaluateRequirements() error {
	if len(n.mod.dynamic) == 0 {
		return nil
	}
	own := *n.mod
	own.required = maps.Clone(own.required)
	for _, entry := range own.dynamic {
		evaluated := entry
		var err error
		if evaluated.Source, err = n.asLiteral(entry.Source); err != nil {
			return err
		}
		if evaluated.Version, err = n.asLiteral(entry.Version); err != nil {
			return err
		}
		if own.required[entry.Name], err = readRequirement(evaluated, own.tofu); err != nil {
			return err
		}
	}
	n.mod = &own
	return nil
}

// asLiteral returns an expression's value as a literal, placed where its text is written. It returns nil for nil.
func (n *call) asLiteral(expr hcl.Expression) (hcl.Expression, error) {
	if expr == nil {
		return nil, nil
	}
	value := n.scope.eval(expr)
	text, known := tflang.AsString(value)
	if !known {
		return nil, tflang.ErrorAt(expr.Range(), "cannot work out this source or version of a provider; "+
			"give it a string from locals and variables, with no function but %s", strings.Join(sortedKeys(functions), ", "))
	}
	at := expr.Range()
	if literal := n.mod.literalBehind(expr); literal != nil && tflang.LiteralText(literal) == text {
		at = literal.Range()
	}
	return hcl.StaticExpr(value, at), nil
}

// literalBehind follows an expression's one reference from local to local. It returns nil if that ends at no literal.
func (m *module) literalBehind(expr hcl.Expression) hcl.Expression {
	for range len(m.locals) + 1 { // a longer chain is a cycle
		refs := expr.Variables()
		if len(refs) == 0 {
			return expr
		}
		expr = tflang.LocalAt(m.locals, refs[0])
		if len(refs) > 1 || expr == nil {
			return nil
		}
	}
	return nil
}
