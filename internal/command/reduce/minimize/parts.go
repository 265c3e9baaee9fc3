package minimize

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

func inOrder(attrs hclsyntax.Attributes) []*hclsyntax.Attribute {
	return slices.SortedFunc(maps.Values(attrs), func(a, b *hclsyntax.Attribute) int {
		return a.SrcRange.Start.Byte - b.SrcRange.Start.Byte
	})
}

// wholeBlocks are the nested blocks that make no sense, or could do something else, with a part missing.
var wholeBlocks = []string{"provisioner", "connection", "exec", "precondition", "postcondition"}

// A part is a nested block, found by its path of indexes, or the named argument of the block at that path.
type part struct {
	of       *block
	path     []int
	argument string
}

// mayDrop says whether a top-level argument or nested block is worth an attempt and safe to leave out.
func (c *config) mayDrop(b *block, name string, users map[string][]string) bool {
	switch {
	case b.kind == "variable" || b.kind == "output":
		return slices.Contains([]string{"description", "validation", "precondition"}, name) ||
			name == "depends_on" && !c.frozen()[b.id]
	case b.kind == "module" && !isCallMeta(name):
		variable := id(c.child(b.id), "var", name)
		return !c.frozen()[variable] && slices.ContainsFunc(c.index().byID[variable], func(v *block) bool {
			return v.attrs["default"] != nil
		})
	case c.frozen()[b.id] || slices.Contains([]string{"provider", "providers"}, name) || c.shapesDraw(b, name):
		return false
	case name == "count" || name == "for_each":
		root := map[string]string{"count": "count", "for_each": "each"}[name]
		uses := func(ref hcl.Traversal) bool { return ref.RootName() == root }
		return (b.isResource() || b.kind == "module") && len(users[b.id]) == 0 &&
			!slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(b.refs))...), uses)
	}
	return b.isResource() || b.kind == "terraform" || b.kind == "module" && name == "depends_on"
}

// shapesDraw says whether an argument bears on the values that a random resource can draw for others.
// An attempt without it may fail alike by luck, as when a name that may now have capitals happens to have none.
func (c *config) shapesDraw(b *block, name string) bool {
	isRandom := b.kind == "resource" && strings.HasPrefix(b.labels[0], "random_")
	return c.in.Applies && isRandom && !slices.Contains(c.failing, b.id) &&
		!slices.Contains([]string{"keepers", "count", "for_each", "depends_on", "lifecycle"}, name)
}

// parts offers the nested blocks and arguments at one depth.
func (c *config) parts(depth int) (p pass, deeper bool) {
	users := c.dependants()
	var parts []part
	var walk func(b *block, body *hclsyntax.Body, path []int, name string, level int)
	walk = func(b *block, body *hclsyntax.Body, path []int, name string, level int) {
		for i, nested := range body.Blocks {
			if level == 0 && !c.mayDrop(b, nested.Type, users) {
				continue
			}
			path := append(slices.Clip(path), i)
			name := fmt.Sprint(name, "/", nested.Type, nested.Labels)
			enter := b.isResource() && !slices.Contains(wholeBlocks, nested.Type)
			inner := nested.Body
			switch {
			case level == depth:
				parts = append(parts, part{of: b, path: path})
				p.names = append(p.names, name)
				deeper = deeper || enter
			case enter && nested.Type == "dynamic" && len(inner.Blocks) == 1:
				walk(b, inner.Blocks[0].Body, append(path, 0), name, level+1)
			case enter:
				walk(b, inner, path, name, level+1)
			}
		}
		for _, a := range inOrder(body.Attributes) {
			if level == depth && (level > 0 || c.mayDrop(b, a.Name, users)) {
				parts = append(parts, part{b, path, a.Name})
				p.names = append(p.names, name+"/"+a.Name)
			}
		}
	}
	for _, b := range c.blocks {
		if b.syntax != nil {
			walk(b, b.syntax.Body, nil, b.id, 0)
		}
	}
	p.without = func(picked []int) *config {
		byBlock := map[*block][]part{}
		for _, part := range pick(parts, picked) {
			byBlock[part.of] = append(byBlock[part.of], part)
		}
		blocks := slices.Clone(c.blocks)
		for i, b := range blocks {
			if byBlock[b] != nil {
				blocks[i] = b.edit(func(body *hclwrite.Body) { removeParts(body, byBlock[b]) })
			}
		}
		return c.withBlocks(blocks)
	}
	return p, deeper
}

func removeParts(top *hclwrite.Body, parts []part) {
	// Blocks go last, as each removal shifts the indexes of its siblings.
	parents := map[*hclwrite.Block]*hclwrite.Body{}
	for _, p := range parts {
		var parent *hclwrite.Body
		var nested *hclwrite.Block
		body := top
		for _, i := range p.path {
			parent = body
			nested = body.Blocks()[i]
			body = nested.Body()
		}
		if p.argument != "" {
			body.RemoveAttribute(p.argument)
		} else {
			parents[nested] = parent
		}
	}
	for nested, parent := range parents {
		parent.RemoveBlock(nested)
	}
}

// elements offers the elements of tuples and objects that are written out, at one depth of nesting.
func (c *config) elements(depth int) (p pass, deeper bool) {
	var owners []*block
	var cuts []splice
	var inExpr func(b *block, e hclsyntax.Expression, name string, level int)
	inExpr = func(b *block, e hclsyntax.Expression, name string, level int) {
		element := func(first, value hclsyntax.Expression) {
			name := name + "/" + b.source(first)
			if level < depth {
				inExpr(b, value, name, level+1)
				return
			}
			owners = append(owners, b)
			p.names = append(p.names, name)
			deeper = true
			cuts = append(cuts, b.cut(hcl.RangeBetween(first.Range(), value.Range())))
		}
		switch e := e.(type) {
		case *hclsyntax.TupleConsExpr:
			for _, item := range e.Exprs {
				element(item, item)
			}
		case *hclsyntax.ObjectConsExpr:
			for _, item := range e.Items {
				element(item.KeyExpr, item.ValueExpr)
			}
		case *hclsyntax.FunctionCallExpr:
			for _, arg := range e.Args {
				inExpr(b, arg, name, level)
			}
		}
	}
	var inBody func(b *block, body *hclsyntax.Body)
	inBody = func(b *block, body *hclsyntax.Body) {
		for _, a := range inOrder(body.Attributes) {
			if c.holdsData(b, a.Name) {
				inExpr(b, a.Expr, b.id+"/"+a.Name, 0)
			}
		}
		for _, nested := range body.Blocks {
			if b.isResource() && !slices.Contains(wholeBlocks, nested.Type) {
				inBody(b, nested.Body)
			}
		}
	}
	for _, b := range c.blocks {
		if b.syntax != nil {
			inBody(b, b.syntax.Body)
		}
	}
	p.without = func(picked []int) *config {
		byBlock := map[*block][]splice{}
		for _, i := range picked {
			byBlock[owners[i]] = append(byBlock[owners[i]], cuts[i])
		}
		return c.spliced(byBlock)
	}
	return p, deeper
}

// holdsData says whether an argument's value may shrink.
func (c *config) holdsData(b *block, name string) bool {
	if b.kind == "module" && !isCallMeta(name) {
		variable := id(c.child(b.id), "var", name)
		return c.has(variable) && !c.frozen()[variable]
	}
	return !c.frozen()[b.id] && (b.isResource() || b.kind == "locals" || b.kind == "output" ||
		b.kind == "variable" && name == "default" || b.kind == "module" && name == "for_each")
}

// spliced returns nil if a block would not be valid.
func (c *config) spliced(splices map[*block][]splice) *config {
	blocks := slices.Clone(c.blocks)
	for i, b := range blocks {
		if splices[b] != nil {
			blocks[i] = b.spliced(splices[b])
			if blocks[i] == nil {
				return nil
			}
		}
	}
	return c.withBlocks(blocks)
}
