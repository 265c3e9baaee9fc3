package shareable

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A role is what the syntax says about a stretch of a file.
type role struct {
	field        string
	inMap, isKey bool
	isLabel      bool
	// isRequirement is set for the source and version of a provider or the CLI.
	isRequirement bool
}

// hcl edits a configuration or a variable file. It goes by the tokens, so that nothing is passed over.
func (r *rewriter) hcl(text string, at place) (edits []edit) {
	file, diagnostics := hclsyntax.ParseConfig([]byte(text), "", hcl.InitialPos)
	tokens, _ := hclsyntax.LexConfig([]byte(text), "", hcl.InitialPos)
	body, isBody := file.Body.(*hclsyntax.Body)
	if diagnostics.HasErrors() || !isBody {
		return r.value(text, at)
	}
	roles := make(roleMap, len(text)+1)
	roles.markBody(body, "", r.declare)
	for i := 0; i < len(tokens); i++ {
		tokenType := tokens[i].Type
		start := tokens[i].Range.Start.Byte
		// The lexer cuts a string at each line's end, $ and %.
		isString := tokenType == hclsyntax.TokenQuotedLit || tokenType == hclsyntax.TokenStringLit
		for isString && tokens[i+1].Type == tokenType {
			i++
		}
		own := roles.at(start)
		at.field = own.field
		at.inMap = own.inMap
		edits = appendAt(edits, start, r.token(tokenType, text[start:tokens[i].Range.End.Byte], own, at))
	}
	return edits
}

func (r *rewriter) token(tokenType hclsyntax.TokenType, raw string, own role, at place) []edit {
	switch tokenType {
	case hclsyntax.TokenIdent:
		if own.isKey && own.inMap {
			return r.value(raw, at)
		}
		return r.name(raw, at)
	case hclsyntax.TokenQuotedLit:
		switch {
		case own.isRequirement:
			return nil
		case own.isLabel:
			return r.name(raw, at)
		case own.isKey:
			return inHCL.through(raw, func(text string) []edit { return r.key(text, at) })
		}
		return r.quoted(inHCL, raw, at)
	case hclsyntax.TokenStringLit, hclsyntax.TokenComment:
		return r.value(raw, at)
	case hclsyntax.TokenNumberLit:
		return r.number(raw, at)
	case hclsyntax.TokenOHeredoc, hclsyntax.TokenCHeredoc:
		return r.reference(raw, at)
	}
	return nil
}

// A roleMap holds the innermost role of each byte.
type roleMap []*role

func (m roleMap) at(offset int) role {
	if m[offset] == nil {
		return role{}
	}
	return *m[offset]
}

func (m roleMap) mark(where hcl.Range, own role) {
	for i := where.Start.Byte; i < where.End.Byte; i++ {
		m[i] = &own
	}
}

// markBody takes the name of the variable or the output that the body belongs to, if it does.
func (m roleMap) markBody(body *hclsyntax.Body, owner string, declare func(string)) {
	for name, attribute := range body.Attributes {
		if owner != "" && (name == "default" || name == "value") {
			name = owner
		}
		m.markExpression(attribute.Expr, role{
			field: name, inMap: userMap.MatchString(name), isRequirement: slices.Contains(requirements, name),
		})
	}
	for _, block := range body.Blocks {
		for _, label := range block.LabelRanges {
			m.mark(label, role{isLabel: true})
		}
		name := ""
		switch {
		case slices.Contains(requirements, block.Type):
			m.mark(block.Range(), role{isRequirement: true})
			continue
		case block.Type == "locals":
			for local := range block.Body.Attributes {
				declare(local)
			}
		case len(block.Labels) > 0 && block.Type != "provider" && block.Type != "dynamic":
			declare(block.Labels[len(block.Labels)-1])
			if block.Type == "variable" || block.Type == "output" {
				name = block.Labels[0]
			}
		}
		m.markBody(block.Body, name, declare)
	}
}

func (m roleMap) markExpression(expression hclsyntax.Expression, own role) {
	m.mark(expression.Range(), own)
	_ = hclsyntax.VisitAll(expression, func(node hclsyntax.Node) hcl.Diagnostics { // outer nodes come first
		object, isObject := node.(*hclsyntax.ObjectConsExpr)
		if !isObject {
			return nil
		}
		outer := m.at(object.Range().Start.Byte)
		for _, item := range object.Items {
			name := hcl.ExprAsKeyword(item.KeyExpr)
			isLiteral := name != "" || len(item.KeyExpr.Variables()) == 0
			m.mark(item.KeyExpr.Range(), role{field: outer.field, inMap: outer.inMap, isKey: isLiteral})
			m.mark(item.ValueExpr.Range(), role{field: name, inMap: outer.inMap || userMap.MatchString(name)})
		}
		return nil
	})
}
