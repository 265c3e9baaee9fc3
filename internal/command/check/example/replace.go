package example

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// dropDependencies takes what the copy does not declare out of a list such as depends_on.
func (r *rewrite) dropDependencies(file *tflang.File, argument tflang.Argument) {
	entries, _ := hcl.ExprList(argument.Expr) // Terraform refuses what is no list
	var kept []string
	for _, entry := range entries {
		isGone := func(reference tflang.Reference) bool {
			return !r.declared[reference.Name] && entry.Range().Overlaps(reference.SourceRange())
		}
		if !slices.ContainsFunc(argument.References(), isGone) {
			kept = append(kept, string(entry.Range().SliceBytes(file.Bytes)))
		}
	}
	if len(kept) < len(entries) {
		r.replace(file, argument.Expr.Range(), "["+strings.Join(kept, ", ")+"]")
	}
}

// replaceReferences puts a value in the place of each reference that would have none.
func (r *rewrite) replaceReferences(file *tflang.File, argument tflang.Argument) {
	for _, reference := range argument.References() {
		variable, isVariable := strings.CutPrefix(reference.Name, "var.")
		unset := r.isUnset(reference.Name)
		switch {
		case unset && r.variables[variable].Type != cty.DynamicPseudoType:
			r.noteStandIn(argument, reference.Name) // its default has the type that it asks for
		case r.declared[reference.Name] && !unset:
		case isVariable && r.Given(variable):
			r.added[variablesFile][variable] = ""
		default:
			steps := tflang.ReferenceSteps(reference.Traversal)
			r.replaceValue(file, argument, reference.SourceRange(), strings.Join(steps[1:], "_"))
			r.noteStandIn(argument, strings.Join(steps, "."))
		}
	}
}

// replaceFunctions does the same for each call of another provider's function.
func (r *rewrite) replaceFunctions(file *tflang.File, argument tflang.Argument) {
	_ = hclsyntax.VisitAll(argument.Expr, func(node hclsyntax.Node) hcl.Diagnostics {
		call, isCall := node.(*hclsyntax.FunctionCallExpr)
		if !isCall || !strings.HasPrefix(call.Name, "provider::") {
			return nil
		}
		provider, function, _ := strings.Cut(strings.TrimPrefix(call.Name, "provider::"), "::")
		r.CallsFunction = r.CallsFunction || r.isOwn(provider)
		if r.isOther(provider) {
			r.replaceValue(file, argument, call.Range(), function)
			r.noteStandIn(argument, call.Name)
		}
		return nil
	})
}

// replaceFiles leads calls such as file("key.pem") to made-up files.
func (r *rewrite) replaceFiles(file *tflang.File, argument tflang.Argument, lacking []tflang.FileRead) {
	for _, read := range lacking {
		name := fmt.Sprintf("tfbisect_stand_in_%d", len(r.Files))
		r.Files[name] = []byte(r.makeUpText(path.Base(read.Path), argument.Name))
		r.replace(file, read.Call.Args[0].Range(), file.Quote(name))
		r.noteStandIn(argument, read.Path)
	}
}

// replaceValue replaces the expression in a range, together with the attributes and indexes that follow it.
func (r *rewrite) replaceValue(file *tflang.File, argument tflang.Argument, at hcl.Range, name string) {
	nodes := nodesDownTo(argument.Expr, at)
	isList := false
	for len(nodes) > 1 && selectsFrom(nodes[len(nodes)-2], nodes[len(nodes)-1]) {
		nodes = nodes[:len(nodes)-1]
		_, isSplat := nodes[len(nodes)-1].(*hclsyntax.SplatExpr)
		isList = isList || isSplat
	}
	wanted := r.typeOf(argument)
	for i, inner := range nodes[1:] {
		wanted = typeWithin(nodes[i], inner, wanted)
	}
	if isList && wanted == cty.DynamicPseudoType {
		wanted = anyList
	}
	r.replace(file, nodes[len(nodes)-1].Range(), r.makeUp(wanted, name, argument.Name))
}

func (r *rewrite) noteStandIn(argument tflang.Argument, name string) {
	r.StandIns = append(r.StandIns, name)
	r.places = append(r.places, argument.SrcRange)
}

// nodesDownTo returns an expression, and those in it that hold a range, each within the one before.
func nodesDownTo(root hclsyntax.Expression, at hcl.Range) (nodes []hclsyntax.Expression) {
	_ = hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics {
		expr, isExpression := node.(hclsyntax.Expression)
		if isExpression && expr.Range().Start.Byte <= at.Start.Byte && at.End.Byte <= expr.Range().End.Byte {
			nodes = append(nodes, expr)
		}
		return nil
	})
	return nodes
}

// selectsFrom reports whether outer takes an attribute or elements of inner.
func selectsFrom(outer, inner hclsyntax.Expression) bool {
	switch outer := outer.(type) {
	case *hclsyntax.RelativeTraversalExpr:
		return outer.Source == inner
	case *hclsyntax.IndexExpr:
		return outer.Collection == inner
	case *hclsyntax.SplatExpr:
		return outer.Source == inner
	}
	return false
}
