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

// A scope evaluates the expressions of one module call, as far as variables and locals decide them.
type scope struct {
	call      *call
	parent    *scope
	functions map[string]function.Function
	known     map[string]cty.Value
	// marking is set in the search for secrets, which follows more than is safe for a source or a backend: path.module
	// and the like are absolute, and whatever is made from a sensitive variable carries a mark, as in Terraform.
	marking bool
}

func newScope(n *call) *scope {
	s := &scope{call: n, functions: functions, known: map[string]cty.Value{}}
	if n.parent != nil {
		s.parent = n.parent.scope
	}
	return s
}

// eval works out each var.NAME, local.NAME, path.NAME and terraform.NAME in expr. The rest is unknown.
func (s *scope) eval(expr hcl.Expression) cty.Value {
	byKind := map[string]map[string]cty.Value{}
	ctx := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: s.functions}
	for _, ref := range expr.Variables() {
		kind := ref.RootName()
		name := tflang.AttrName(ref)
		ctx.Variables[kind] = cty.DynamicVal
		if name != "" && (kind == "var" || kind == "local" || kind == "path" || kind == "terraform") {
			if byKind[kind] == nil {
				byKind[kind] = map[string]cty.Value{}
			}
			byKind[kind][name] = s.lookup(kind, name)
		}
	}
	for kind, values := range byKind {
		ctx.Variables[kind] = cty.ObjectVal(values)
	}
	value, diags := expr.Value(ctx)
	if diags.HasErrors() && !value.Type().IsObjectType() && !value.Type().IsTupleType() {
		return cty.DynamicVal
	}
	return value
}

func (s *scope) lookup(kind, name string) cty.Value {
	key := kind + "." + name
	if key == "terraform.workspace" { // not remembered, as it is settled after the backend has been evaluated
		return cty.StringVal(s.call.config.Workspace)
	}
	if value, ok := s.known[key]; ok {
		return value
	}
	s.known[key] = cty.DynamicVal // ends a cycle
	value := cty.DynamicVal
	switch n := s.call; {
	case s.marking && key == "path.module":
		value = cty.StringVal(n.mod.dir)
	case s.marking && (key == "path.root" || key == "path.cwd"):
		value = cty.StringVal(n.config.Dir)
	case kind == "local" && n.mod.locals[name] != nil:
		value = s.eval(n.mod.locals[name].Expr)
	case kind == "var" && n.mod.variables[name] != nil:
		value = s.variable(name)
	}
	s.known[key] = value
	return value
}

func (s *scope) variable(name string) cty.Value {
	declared := s.call.mod.variables[name]
	value := cty.DynamicVal
	switch {
	case s.parent == nil:
		value = s.call.config.values[name]
	case s.call.args[name] != nil:
		value = s.parent.eval(s.call.args[name].Expr)
	case declared.HasDefault:
		value = declared.Default
	}
	if s.marking && declared.Secret {
		return markSensitive(value)
	}
	return value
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
