package workspace

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
	"github.com/tfbisect/tfbisect/internal/terraform/mention"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

func (set secretSet) addConfiguration(root *call) {
	c := root.config
	variableLabel := func(m *module, name string) label {
		v := m.variables[name]
		return set.field(label{sensitive: v != nil && v.Secret}, name)
	}
	for _, given := range c.given {
		set.addValue(variableLabel(root.mod, given.name), given.value)
	}
	set.addValue(label{}, cty.ObjectVal(c.declared.Settings))
	set.addValue(label{}, cty.ObjectVal(c.declared.Saved))

	scans := map[*module]*secretScan{}
	scopes := map[*call]*scope{}
	for _, n := range root.all() {
		scope := newMarkingScope(n, scopes[n.parent])
		scopes[n] = scope
		for name, v := range n.mod.variables {
			set.addValue(variableLabel(n.mod, name), v.Default)
			set.addValue(variableLabel(n.mod, name), scope.lookup("var", name))
		}
		if scans[n.mod] == nil {
			scans[n.mod] = scanForSecrets(set, n.mod)
		}
		scans[n.mod].evaluate(scope)
	}
}

// A secretScan holds the expressions of a module that may give a secret, once its variables are known.
type secretScan struct {
	set       secretSet
	labelled  []labelledExpr
	templates []*hclsyntax.TemplateExpr
	// conversions are calls such as base64decode(x), whose result is a secret if x is.
	conversions []hcl.Expression
}

type labelledExpr struct {
	label
	expr hcl.Expression
}

func scanForSecrets(set secretSet, m *module) *secretScan {
	s := &secretScan{set: set}
	// All have been parsed once, so there are no errors to report.
	for _, file := range slices.Concat(m.files, m.tests) {
		if tflang.IsJSON(file.name) {
			var doc any
			_ = json.Unmarshal(file.text, &doc)
			s.scanJSON("", doc)
			continue
		}
		parsed, _ := hclsyntax.ParseConfig(file.text, file.name, hcl.InitialPos)
		if body, ok := parsed.Body.(*hclsyntax.Body); ok {
			s.scanBody(label{}, body)
		}
	}
	return s
}

func (s *secretScan) scanBody(at label, body *hclsyntax.Body) {
	fields := map[string]hclsyntax.Expression{}
	for name, attr := range body.Attributes {
		if !mention.IsProse(name) {
			fields[name] = attr.Expr
			s.scanExpression(attr.Expr)
		}
	}
	s.keepFields(at, fields)
	for _, b := range body.Blocks {
		s.scanBody(s.set.field(at, b.Type), b.Body)
	}
}

// scanJSON goes by a value's own name only, as JSON does not tell a block's label from a field.
func (s *secretScan) scanJSON(name string, doc any) {
	switch doc := doc.(type) {
	case map[string]any:
		for key, item := range doc {
			if key != "//" && !mention.IsProse(key) {
				s.scanJSON(key, item)
			}
		}
	case []any:
		for _, item := range doc {
			s.scanJSON(name, item)
		}
	case string:
		if expr, diags := hclsyntax.ParseTemplate([]byte(doc), "", hcl.InitialPos); !diags.HasErrors() {
			s.keepFields(label{}, map[string]hclsyntax.Expression{name: expr})
			s.scanExpression(expr)
		}
	}
}

// keepFields keeps those fields of a block or an object whose names hint at a credential.
func (s *secretScan) keepFields(holder label, fields map[string]hclsyntax.Expression) {
	for name, expr := range fields {
		at := s.set.field(holder, name)
		if name == "value" && fields["name"] != nil {
			at = s.set.valueField(holder, tflang.LiteralText(fields["name"]))
		}
		if at.hint >= credential.Weak {
			s.labelled = append(s.labelled, labelledExpr{at, expr})
		}
	}
}

func (s *secretScan) scanExpression(expr hclsyntax.Expression) {
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch e := node.(type) {
		case *hclsyntax.ObjectConsExpr:
			fields := map[string]hclsyntax.Expression{}
			for _, item := range e.Items {
				if name := tflang.LiteralText(item.KeyExpr); name != "" {
					fields[name] = item.ValueExpr
				}
			}
			s.keepFields(label{}, fields)
		case *hclsyntax.FunctionCallExpr:
			name := strings.TrimPrefix(e.Name, "core::")
			if _, converts := conversions[name]; converts {
				s.conversions = append(s.conversions, e)
			} else if name == "sensitive" && len(e.Args) == 1 {
				s.labelled = append(s.labelled, labelledExpr{markedSensitive, e.Args[0]})
			}
		case *hclsyntax.TemplateExpr:
			s.templates = append(s.templates, e)
		}
		return nil
	})
}

// evaluate adds the secrets that the expressions give in one call of the module.
func (s *secretScan) evaluate(scope *scope) {
	for _, e := range s.labelled {
		s.set.addValue(e.label, scope.eval(e.expr))
	}
	for _, expr := range s.conversions {
		value := scope.eval(expr)
		s.set.addValue(label{sensitive: value.IsMarked()}, value)
	}
	for _, template := range s.templates {
		var text strings.Builder
		for _, part := range template.Parts {
			known, ok := unmarkedString(scope.eval(part))
			if !ok {
				known = "${unknown}"
			}
			text.WriteString(known)
		}
		s.set.addText(label{}, text.String())
	}
}
