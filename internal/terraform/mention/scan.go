// Package mention tells which files a text names: a configuration ([Mentions]), a value or a script. A [Reach] errs
// on the side of naming, for a copy that must lack nothing. An [Index] is exact, for an example that should be small.
package mention

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// Mentions is what a module's expressions give away, wherever they stand.
type Mentions struct {
	Reach
	UsesCwd  bool
	UsesRoot bool     // path.root or path.cwd appears
	Paths    []string // sketches of strings that may name files a plain copy lacks
}

// A sketch is a string with a mark in place of each interpolation.
const (
	MarkUnknown = "\x00"
	MarkModule  = "\x01"
	MarkRoot    = "\x02"
)

// IsProse reports whether the text of an argument is only shown to people.
func IsProse(name string) bool { return name == "description" || name == "error_message" }

// textFunctions take ".." as something to look for, not as a directory.
var textFunctions = []string{
	"endswith", "regex", "regexall", "replace", "split", "startswith", "strcontains", "trim", "trimprefix",
	"trimsuffix",
}

// ScanFile takes in a configuration or test file.
func (m *Mentions) ScanFile(file *hcl.File) { m.ScanBlock("", file.Body, file.Bytes) }

// ScanBlock takes in the body of a block. Unless that is in native syntax, it goes by text, which is its JSON.
func (m *Mentions) ScanBlock(blockType string, body hcl.Body, text []byte) {
	if native, ok := body.(*hclsyntax.Body); ok {
		m.scanBody(native, blockType)
		return
	}
	var doc any
	if json.Unmarshal(text, &doc) == nil {
		m.scanJSON(doc, blockType, "")
	}
}

func (m *Mentions) scanBody(body *hclsyntax.Body, blockType string) {
	for name, attr := range body.Attributes {
		m.scanArgument(blockType, name, attr.Expr)
	}
	for _, b := range body.Blocks {
		m.noteProgram(b.Type)
		m.scanBody(b.Body, b.Type)
	}
}

func (m *Mentions) scanJSON(doc any, blockType, name string) {
	switch doc := doc.(type) {
	case map[string]any:
		for key, v := range doc {
			m.noteProgram(key)
			m.AddText(key)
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

func (m *Mentions) scanArgument(blockType, name string, expr hclsyntax.Expression) {
	if IsProse(name) && !readsFile(expr) || blockType == "backend" || blockType == "module" && name == "source" {
		return
	}
	m.noteProgram(name)
	m.scanReach(expr)
	notPath := map[hclsyntax.Node]bool{}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch e := node.(type) {
		case *hclsyntax.ScopeTraversalExpr:
			m.UsesCwd = m.UsesCwd || e.Traversal.RootName() == "path" && tflang.AttrName(e.Traversal) == "cwd"
		case *hclsyntax.FunctionCallExpr:
			name := strings.TrimPrefix(e.Name, "core::")
			m.UsesCwd = m.UsesCwd || name == "abspath"
			for _, arg := range e.Args {
				notPath[arg] = slices.Contains(textFunctions, name) && OnlyDots(sketch(arg))
			}
		case *hclsyntax.TemplateExpr:
			if s := sketch(e); !notPath[e] && MayNameMore(s) {
				m.Paths = append(m.Paths, s)
			}
		}
		return nil
	})
}

// readsFile reports whether expr calls file, templatefile, filebase64 or another of their kind.
func readsFile(expr hclsyntax.Expression) (found bool) {
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		call, isCall := node.(*hclsyntax.FunctionCallExpr)
		found = found || isCall && strings.Contains(call.Name, "file")
		return nil
	})
	return found
}

func (m *Mentions) noteProgram(name string) {
	m.Programs = m.Programs || slices.Contains(programArguments, name)
}

// scanReach adds each string, and each path.module or the like that is not part of one, to the module's reach.
func (m *Mentions) scanReach(expr hclsyntax.Expression) {
	covered := map[hclsyntax.Node]bool{}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch e := node.(type) {
		case *hclsyntax.FunctionCallExpr:
			name := strings.TrimPrefix(e.Name, "core::")
			if name == "fileset" && len(e.Args) == 2 {
				covered[e.Args[0]] = true
				m.addSketch(sketch(e.Args[0]) + "/" + sketch(e.Args[1]))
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
				m.addSketch(sketch(e))
			}
		case *hclsyntax.ScopeTraversalExpr:
			m.UsesRoot = m.UsesRoot || sketch(e) == MarkRoot
			if !covered[e] {
				m.addSketch(sketch(e))
			}
		case *hclsyntax.ObjectConsKeyExpr: // for_each may make a path of a key
			m.AddText(hcl.ExprAsKeyword(e.Wrapped))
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
		switch e.Traversal.RootName() + "." + tflang.AttrName(e.Traversal) {
		case "path.module":
			return MarkModule
		case "path.root", "path.cwd":
			return MarkRoot
		}
	case *hclsyntax.FunctionCallExpr:
		if len(e.Args) == 1 && e.Name == "abspath" {
			return sketch(e.Args[0])
		}
		if len(e.Args) == 1 && e.Name == "dirname" {
			if s := sketch(e.Args[0]); !strings.Contains(s, MarkUnknown) {
				return s + "/.."
			}
		}
	}
	return MarkUnknown
}

// MayNameMore reports whether s may name something that copying a module's directory leaves out.
func MayNameMore(s string) bool {
	return strings.Contains(s, "..") || strings.Contains(s, ".tfstate") || strings.Contains(s, "node_modules")
}

// OnlyDots reports whether s is a path of nothing but dots.
func OnlyDots(s string) bool { return strings.Trim(s, `./\`) == "" }
