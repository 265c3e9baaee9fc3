package workspace

import (
	"encoding/json"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// ArgumentValues is StateValues for what the configuration gives to resources and providers, as far as variables and
// locals decide that. Provider is not set, and neither is Type for a provider's own argument.
func (s *Snapshot) ArgumentValues() (values []StateValue) {
	// A path begins with a block's type and its labels.
	keep := func(path []string, value string) {
		switch {
		case len(path) > 2 && path[0] == "provider":
			values = append(values, StateValue{Path: slices.Clone(path[2:]), Value: value})
		case len(path) > 3 && (path[0] == "resource" || path[0] == "data"):
			at := slices.Clone(path[3:])
			values = append(values, StateValue{Data: path[0] == "data", Type: path[1], Path: at, Value: value})
		}
	}
	scopes := map[*call]*scope{}
	for _, n := range s.root.all() {
		scopes[n] = newMarkingScope(n, scopes[n.parent])
		// All have been parsed once, so there are no errors to report.
		for _, file := range n.mod.files {
			if tflang.IsJSON(file.name) {
				var doc any
				_ = json.Unmarshal(file.text, &doc)
				eachJSONLeaf(doc, nil, keep)
				continue
			}
			parsed, _ := hclsyntax.ParseConfig(file.text, file.name, hcl.InitialPos)
			if body, ok := parsed.Body.(*hclsyntax.Body); ok {
				eachArgument(body, nil, scopes[n], keep)
			}
		}
	}
	return values
}

func eachArgument(body *hclsyntax.Body, path []string, scope *scope, visit leafFunc) {
	for name, attr := range body.Attributes {
		value, _ := scope.eval(attr.Expr).UnmarkDeep()
		eachLeaf(value, append(path, name), visit)
		if template, is := attr.Expr.(*hclsyntax.TemplateExpr); is && !value.IsKnown() {
			eachLiteralPart(template, append(path, name), visit)
		}
	}
	for _, b := range body.Blocks {
		if len(path) > 0 || b.Type == "provider" || b.Type == "resource" || b.Type == "data" {
			eachArgument(b.Body, slices.Concat(path, []string{b.Type}, b.Labels), scope, visit)
		}
	}
}

// eachLiteralPart visits the text that a template spells out, unless that only joins its values.
func eachLiteralPart(template *hclsyntax.TemplateExpr, path []string, visit leafFunc) {
	const shortest = 8
	for _, part := range template.Parts {
		if text := tflang.LiteralText(part); len(text) >= shortest {
			visit(path, text)
		}
	}
}
