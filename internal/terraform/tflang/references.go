package tflang

import (
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// notExpressions are the arguments whose values look like references and are none, by the type of their block.
var notExpressions = map[string][]string{
	"lifecycle": {"ignore_changes"}, "variable": {"type"}, "module": {"providers"},
	"resource": {"provider"}, "data": {"provider"}, "ephemeral": {"provider"}, "action": {"provider"},
	"import": {"provider", "to"}, "moved": {"from", "to"}, "removed": {"from"},
}

// An Argument is one whose value is an expression.
type Argument struct {
	*hclsyntax.Attribute
	// Within are the blocks around it, the outermost first.
	Within []*hclsyntax.Block
}

// ArgumentsIn lists the arguments of a block and then of the blocks in it, each in the order in which they are written.
func ArgumentsIn(block *hclsyntax.Block) (all []Argument) {
	for name, attribute := range block.Body.Attributes {
		if !slices.Contains(notExpressions[block.Type], name) {
			all = append(all, Argument{Attribute: attribute})
		}
	}
	slices.SortFunc(all, func(a, b Argument) int { return a.SrcRange.Start.Byte - b.SrcRange.Start.Byte })
	for _, inner := range block.Body.Blocks {
		all = append(all, ArgumentsIn(inner)...)
	}
	for i, a := range all {
		all[i].Within = slices.Insert(a.Within, 0, block)
	}
	return all
}

// A Reference is to something that a module has to declare.
type Reference struct {
	// Name is that of the declaration, such as var.size or data.acme_zone.main.
	Name string
	hcl.Traversal
}

// References leaves out what needs no declaration, such as each.key, path.module and a dynamic block's iterator.
func (a Argument) References() (all []Reference) {
	var iterators []string
	for _, block := range a.Within {
		if block.Type != "dynamic" {
			continue
		}
		iterators = append(iterators, block.Labels...)
		if named := block.Body.Attributes["iterator"]; named != nil {
			iterators = append(iterators, hcl.ExprAsKeyword(named.Expr))
		}
	}
	for _, traversal := range a.Expr.Variables() {
		root := traversal.RootName()
		steps := ReferenceSteps(traversal)
		length := NameLength(root)
		declared := length > 2 || root == "var" || root == "local" || root == "module" || strings.Contains(root, "_")
		if declared && len(steps) >= length && !slices.Contains(iterators, root) {
			all = append(all, Reference{strings.Join(steps[:length], "."), traversal})
		}
	}
	return all
}

// A FileRead is a call of a function such as file.
type FileRead struct {
	// Path is from the root module, unless it is absolute or begins with ~.
	Path string
	Call *hclsyntax.FunctionCallExpr
}

// FilesRead lists the files that an argument is certain to read. module is the path of its own, from the root module.
func (a Argument) FilesRead(module string) (all []FileRead) {
	paths := cty.ObjectVal(map[string]cty.Value{
		"module": cty.StringVal(module), "root": cty.StringVal("."), "cwd": cty.StringVal("."),
	})
	scope := &hcl.EvalContext{Variables: map[string]cty.Value{"path": paths}}
	var guards []hcl.Range
	_ = hclsyntax.VisitAll(a.Expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if maySkip(node) {
			guards = append(guards, node.Range())
		}
		call, isCall := node.(*hclsyntax.FunctionCallExpr)
		if !isCall || !readsFile(call) || slices.ContainsFunc(guards, call.Range().Overlaps) {
			return nil
		}
		if value, diags := call.Args[0].Value(scope); !diags.HasErrors() {
			if name, isText := AsString(value); isText {
				all = append(all, FileRead{path.Clean(name), call})
			}
		}
		return nil
	})
	return all
}

// maySkip reports whether an expression can succeed though a part of it fails.
func maySkip(node hclsyntax.Node) bool {
	if call, isCall := node.(*hclsyntax.FunctionCallExpr); isCall {
		return call.Name == "try" || call.Name == "can"
	}
	_, chooses := node.(*hclsyntax.ConditionalExpr)
	return chooses
}

func readsFile(call *hclsyntax.FunctionCallExpr) bool {
	if len(call.Args) == 0 || call.Name == "fileexists" || call.Name == "fileset" {
		return false
	}
	return call.Name == "templatefile" || strings.HasPrefix(call.Name, "file")
}
