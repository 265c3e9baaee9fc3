package workspace

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// functions are those that people use to build a module source or a backend setting.
var functions = map[string]function.Function{
	"coalesce": stdlib.CoalesceFunc, "format": stdlib.FormatFunc, "join": stdlib.JoinFunc, "lookup": stdlib.LookupFunc,
	"lower": stdlib.LowerFunc, "merge": stdlib.MergeFunc, "trimprefix": stdlib.TrimPrefixFunc,
	"trimspace": stdlib.TrimSpaceFunc, "trimsuffix": stdlib.TrimSuffixFunc, "upper": stdlib.UpperFunc,
}

// eval works out as much of expr as variables and locals decide. The rest is unknown.
func (n *call) eval(expr hcl.Expression) cty.Value { return evaluate(expr, functions, n.lookup) }

// evaluate asks lookup for each var.NAME, local.NAME, path.NAME and terraform.NAME in expr. The rest is unknown.
func evaluate(
	expr hcl.Expression, functions map[string]function.Function, lookup func(scope, name string) cty.Value,
) cty.Value {
	scopes := map[string]map[string]cty.Value{}
	ctx := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: functions}
	for _, ref := range expr.Variables() {
		scope := ref.RootName()
		name := tflang.AttrName(ref)
		ctx.Variables[scope] = cty.DynamicVal
		if name != "" && (scope == "var" || scope == "local" || scope == "path" || scope == "terraform") {
			if scopes[scope] == nil {
				scopes[scope] = map[string]cty.Value{}
			}
			scopes[scope][name] = lookup(scope, name)
		}
	}
	for scope, values := range scopes {
		ctx.Variables[scope] = cty.ObjectVal(values)
	}
	value, diags := expr.Value(ctx)
	if diags.HasErrors() && !value.Type().IsObjectType() && !value.Type().IsTupleType() {
		return cty.DynamicVal
	}
	return value
}

func (n *call) lookup(scope, name string) cty.Value {
	key := scope + "." + name
	if key == "terraform.workspace" {
		return cty.StringVal(n.config.Workspace)
	}
	if value, ok := n.known[key]; ok {
		return value
	}
	n.known[key] = cty.DynamicVal // ends a cycle
	switch {
	case scope == "local" && n.mod.locals[name] != nil:
		n.known[key] = n.eval(n.mod.locals[name].Expr)
	case scope != "var" || n.mod.variables[name] == nil:
	case n.parent == nil:
		n.known[key] = n.config.values[name]
	case n.args[name] != nil:
		n.known[key] = n.parent.eval(n.args[name].Expr)
	case n.mod.variables[name].HasDefault:
		n.known[key] = n.mod.variables[name].Default
	}
	return n.known[key]
}

// bodyValues evaluates a body that has no schema. Nested blocks become lists of objects.
func bodyValues(body hcl.Body, eval func(hcl.Expression) cty.Value) map[string]cty.Value {
	values := map[string]cty.Value{}
	attrs, _ := body.JustAttributes() // complains of blocks, but gives the attributes
	for name, attr := range attrs {
		values[name] = eval(attr.Expr)
	}
	if native, ok := body.(*hclsyntax.Body); ok {
		blocks := map[string][]cty.Value{}
		for _, b := range native.Blocks {
			blocks[b.Type] = append(blocks[b.Type], cty.ObjectVal(bodyValues(b.Body, eval)))
		}
		for name, list := range blocks {
			values[name] = cty.TupleVal(list)
		}
	}
	return values
}
