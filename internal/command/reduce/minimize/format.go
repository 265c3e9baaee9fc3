package minimize

import (
	"bytes"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// tidy formats native syntax and drops its comments and the blank lines that removals leave behind.
func tidy(src []byte) []byte {
	tokens, _ := hclsyntax.LexConfig(append(slices.Clip(src), '\n'), "", hcl.InitialPos)
	var out hclwrite.Tokens
	endsIn := func(types ...hclsyntax.TokenType) bool {
		return len(out) >= len(types) && slices.EqualFunc(out[len(out)-len(types):], types,
			func(t *hclwrite.Token, want hclsyntax.TokenType) bool { return t.Type == want })
	}
	const newline = hclsyntax.TokenNewline
	for _, t := range tokens {
		if t.Type == hclsyntax.TokenComment {
			if !bytes.HasSuffix(t.Bytes, []byte("\n")) || endsIn(newline) {
				continue
			}
			t.Type = newline
		}
		switch t.Type {
		case newline:
			t.Bytes = []byte("\n")
			if len(out) == 0 || endsIn(newline, newline) || endsIn(hclsyntax.TokenOBrace, newline) ||
				endsIn(hclsyntax.TokenOBrack, newline) {
				continue
			}
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenEOF:
			if endsIn(hclsyntax.TokenComma) || endsIn(newline, newline) || endsIn(hclsyntax.TokenOBrace, newline) ||
				endsIn(hclsyntax.TokenOBrack, newline) {
				out = out[:len(out)-1]
			}
		case hclsyntax.TokenTemplateSeqEnd:
			// Inlining leaves ${"text"}, which is just the text unless it could join into an escape or a sequence.
			if n := len(out); len(t.Bytes) == 1 && endsIn(hclsyntax.TokenTemplateInterp, hclsyntax.TokenOQuote,
				hclsyntax.TokenQuotedLit, hclsyntax.TokenCQuote) &&
				len(out[n-4].Bytes) == 2 && !bytes.ContainsAny(out[n-2].Bytes, `$%{\`) {
				out = append(out[:n-4], out[n-2])
				continue
			}
		}
		out = append(out, &hclwrite.Token{Type: t.Type, Bytes: t.Bytes})
	}
	f := hclwrite.NewEmptyFile()
	f.Body().AppendUnstructuredTokens(out)
	return f.Bytes()
}

// valueTokens writes a value as an expression.
func valueTokens(v cty.Value) hclwrite.Tokens {
	tokens := hclwrite.TokensForValue(v)
	for _, t := range tokens {
		// hclwrite leaves this key bare, and first in an object it would start a for expression.
		if t.Type == hclsyntax.TokenIdent && string(t.Bytes) == "for" {
			t.Bytes = []byte(`"for"`)
		}
	}
	return tokens
}

func quote(s string) string { return string(valueTokens(cty.StringVal(s)).Bytes()) }

func countLines(src []byte) (n int) {
	for line := range bytes.Lines(src) {
		if len(bytes.TrimSpace(line)) > 0 {
			n++
		}
	}
	return n
}
