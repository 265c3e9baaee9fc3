package workspace

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// mentions is what a module's expressions give away, wherever they stand.
type mentions struct {
	usesCwd  bool
	usesRoot bool // path.root or path.cwd appears
	reach    reach
	paths    []string // sketches of strings that may name files a plain copy lacks
}

// A sketch is a string with a mark in place of each interpolation.
const (
	markUnknown = "\x00"
	markModule  = "\x01"
	markRoot    = "\x02"
)

// prose names the arguments whose text is only shown to people.
var prose = map[string]bool{"description": true, "error_message": true}

// textFunctions take ".." as something to look for, not as a directory.
var textFunctions = []string{
	"endswith", "regex", "regexall", "replace", "split", "startswith", "strcontains", "trim", "trimprefix",
	"trimsuffix",
}

func (m *mentions) scanFile(file *hcl.File) {
	if body, ok := file.Body.(*hclsyntax.Body); ok {
		m.scanBody(body, "")
		return
	}
	var doc any
	if json.Unmarshal(file.Bytes, &doc) == nil {
		m.scanJSON(doc, "", "")
	}
}

func (m *mentions) scanBody(body *hclsyntax.Body, blockType string) {
	for name, attr := range body.Attributes {
		m.scanArgument(blockType, name, attr.Expr)
	}
	for _, b := range body.Blocks {
		m.noteProgram(b.Type)
		m.scanBody(b.Body, b.Type)
	}
}

func (m *mentions) scanJSON(doc any, blockType, name string) {
	switch doc := doc.(type) {
	case map[string]any:
		for key, v := range doc {
			m.noteProgram(key)
			m.reach.addText(key)
			if blockType == "" || blockType == "terraform" {
				m.scanJSON(v, key, key)
			} else if key != "//" {
				m.scanJSON(v, blockType, key)
			}
		}
	case []any:
		for _, v := range doc {
			m.scanJSON(v, blockType, name)
		}
	case string:
		if expr, diags := hclsyntax.ParseTemplate([]byte(doc), "", hcl.InitialPos); !diags.HasErrors() {
			m.scanArgument(blockType, name, expr)
		}
	}
}

func (m *mentions) scanArgument(blockType, name string, expr hclsyntax.Expression) {
	if prose[name] || blockType == "backend" || blockType == "module" && name == "source" {
		return
	}
	m.noteProgram(name)
	m.scanReach(expr)
	notPath := map[hclsyntax.Node]bool{}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch e := node.(type) {
		case *hclsyntax.ScopeTraversalExpr:
			m.usesCwd = m.usesCwd || e.Traversal.RootName() == "path" && attrName(e.Traversal) == "cwd"
		case *hclsyntax.FunctionCallExpr:
			name := strings.TrimPrefix(e.Name, "core::")
			m.usesCwd = m.usesCwd || name == "abspath"
			for _, arg := range e.Args {
				notPath[arg] = slices.Contains(textFunctions, name) && onlyDots(sketch(arg))
			}
		case *hclsyntax.TemplateExpr:
			if s := sketch(e); !notPath[e] && mayNameMore(s) {
				m.paths = append(m.paths, s)
			}
		}
		return nil
	})
}

func (m *mentions) noteProgram(name string) {
	m.reach.programs = m.reach.programs || slices.Contains(programArguments, name)
}

// scanReach adds each string, and each path.module or the like that is not part of one, to the module's reach.
func (m *mentions) scanReach(expr hclsyntax.Expression) {
	covered := map[hclsyntax.Node]bool{}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch e := node.(type) {
		case *hclsyntax.FunctionCallExpr:
			name := strings.TrimPrefix(e.Name, "core::")
			if name == "fileset" && len(e.Args) == 2 {
				covered[e.Args[0]] = true
				m.reach.addSketch(sketch(e.Args[0]) + "/" + sketch(e.Args[1]))
			}
			for _, arg := range e.Args {
				if sketch(arg) == "." && (name == "join" || slices.Contains(textFunctions, name)) {
					covered[arg] = true
				}
			}
		case *hclsyntax.TemplateExpr:
			for _, part := range e.Parts {
				covered[part] = true
			}
			if !covered[e] {
				m.reach.addSketch(sketch(e))
			}
		case *hclsyntax.ScopeTraversalExpr:
			m.usesRoot = m.usesRoot || sketch(e) == markRoot
			if !covered[e] {
				m.reach.addSketch(sketch(e))
			}
		case *hclsyntax.ObjectConsKeyExpr: // for_each may make a path of a key
			m.reach.addText(hcl.ExprAsKeyword(e.Wrapped))
		}
		return nil
	})
}

func sketch(expr hclsyntax.Expression) string {
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		s, _ := tflang.AsString(e.Val)
		return s
	case *hclsyntax.TemplateWrapExpr:
		return sketch(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		var b strings.Builder
		for _, part := range e.Parts {
			b.WriteString(sketch(part))
		}
		return b.String()
	case *hclsyntax.ScopeTraversalExpr:
		switch e.Traversal.RootName() + "." + attrName(e.Traversal) {
		case "path.module":
			return markModule
		case "path.root", "path.cwd":
			return markRoot
		}
	case *hclsyntax.FunctionCallExpr:
		if len(e.Args) == 1 && e.Name == "abspath" {
			return sketch(e.Args[0])
		}
		if len(e.Args) == 1 && e.Name == "dirname" {
			if s := sketch(e.Args[0]); !strings.Contains(s, markUnknown) {
				return s + "/.."
			}
		}
	}
	return markUnknown
}
