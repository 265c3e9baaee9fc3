package issue

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// notExpressions are the arguments whose values look like references and are none, by the type of their block.
var notExpressions = map[string][]string{
	"lifecycle": {"ignore_changes"}, "variable": {"type"}, "module": {"providers"},
	"resource": {"provider"}, "data": {"provider"}, "ephemeral": {"provider"}, "import": {"provider", "to"},
	"moved": {"from", "to"}, "removed": {"from"},
}

// eachExpression visits a declaration's expressions, each with the iterators of the dynamic blocks around it.
func (d declaration) eachExpression(visit func(expr hclsyntax.Expression, iterators []string)) {
	var walk func(block *hclsyntax.Block, iterators []string)
	walk = func(block *hclsyntax.Block, iterators []string) {
		if block.Type == "dynamic" {
			iterators = slices.Concat(iterators, block.Labels)
			if named := block.Body.Attributes["iterator"]; named != nil {
				iterators = append(iterators, hcl.ExprAsKeyword(named.Expr))
			}
		}
		for name, attribute := range block.Body.Attributes {
			if !slices.Contains(notExpressions[block.Type], name) {
				visit(attribute.Expr, iterators)
			}
		}
		for _, inner := range block.Body.Blocks {
			walk(inner, iterators)
		}
	}
	if d.block != nil {
		walk(d.block, nil)
	} else if d.kind == "locals" {
		visit(d.attribute.Expr, nil)
	}
}

// references lists the names of the declarations that d refers to.
func (d declaration) references() (names []string) {
	d.eachExpression(func(expr hclsyntax.Expression, iterators []string) {
		for _, reference := range expr.Variables() {
			root := reference.RootName()
			name := nameReferredTo(reference)
			ownData := d.kind == "check" && root == "data" // a check block has data sources of its own
			if name != "" && !ownData && !slices.Contains(iterators, root) {
				names = append(names, name)
			}
		}
	})
	return names
}

// nameReferredTo is empty for what needs no declaration, such as each.key or path.module.
func nameReferredTo(reference hcl.Traversal) string {
	steps := tflang.ReferenceSteps(reference)
	length := 2
	switch root := reference.RootName(); {
	case root == "data" || root == "ephemeral":
		length = 3
	case root != "var" && root != "local" && root != "module" && !strings.Contains(root, "_"):
		return ""
	}
	if len(steps) < length {
		return ""
	}
	return strings.Join(steps[:length], ".")
}

// missingReferences names what is referred to and not declared. A root module's variables can be declared for it.
func (c *config) missingReferences() []string {
	type key struct{ module, name string }
	declared := map[key]bool{}
	missing := map[string]bool{}
	for _, d := range c.declarations {
		declared[key{d.module, d.name}] = true
	}
	for _, d := range c.declarations {
		for _, name := range d.references() {
			switch {
			case declared[key{d.module, name}] || slices.Contains(c.brokenNames, name):
			case d.module != rootModule:
				missing[name+" in "+d.module] = true
			case !strings.HasPrefix(name, "var."):
				missing[name] = true
			}
		}
	}
	if len(missing) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(missing))
	return []string{"what the configuration refers to and does not declare: " + words.List(names)}
}

// placeDataFiles adds the pasted files that the configuration reads, and names those that were not pasted.
func (c *config) placeDataFiles(pasted []pastedFile, said *notes) (missing []string) {
	lacking := map[string]bool{}
	for _, d := range c.declarations {
		for _, name := range d.filesRead() {
			i := slices.IndexFunc(pasted, func(f pastedFile) bool { return path.Base(f.name) == path.Base(name) })
			if _, placed := c.extra[name]; placed {
				continue
			}
			if i < 0 || name != below(name) || strings.HasPrefix(name, "~") || !isDataFile(name) {
				lacking[fmt.Sprintf("%.100q", name)] = true
				continue
			}
			c.extra[name] = pasted[i].content
			said.add("The file %s was taken from line %d.", name, pasted[i].line)
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	return []string{"the files that it reads, which must be pasted under their names and lie in its directory: " +
		words.List(slices.Sorted(maps.Keys(lacking)))}
}

// isDataFile reports whether Terraform would read a file only when it is asked to.
func isDataFile(name string) bool {
	return !strings.HasPrefix(name, ".") && !tflang.IsConfigFile(path.Base(name)) && !tflang.IsAutoVarFile(name)
}

// filesRead lists the paths, from the root module, that d is certain to read.
func (d declaration) filesRead() (names []string) {
	paths := cty.ObjectVal(map[string]cty.Value{
		"module": cty.StringVal(d.module), "root": cty.StringVal(rootModule), "cwd": cty.StringVal(rootModule),
	})
	scope := &hcl.EvalContext{Variables: map[string]cty.Value{"path": paths}}
	d.eachExpression(func(expr hclsyntax.Expression, _ []string) {
		var guards []hcl.Range
		_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
			if maySkip(node) {
				guards = append(guards, node.Range())
			}
			call, isCall := node.(*hclsyntax.FunctionCallExpr)
			if !isCall || !readsFile(call) || slices.ContainsFunc(guards, call.Range().Overlaps) {
				return nil
			}
			if value, diags := call.Args[0].Value(scope); !diags.HasErrors() {
				if name, isText := tflang.AsString(value); isText {
					names = append(names, path.Clean(name))
				}
			}
			return nil
		})
	})
	slices.Sort(names)
	return names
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
