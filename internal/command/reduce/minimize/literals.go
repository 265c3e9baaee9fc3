package minimize

import (
	"bytes"
	"encoding/json"
	"slices"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
)

// shortestDistinct is the length from which a secret cannot be a word of the language, or part of another word.
const shortestDistinct = 16

// nativeValues returns the parts of a file in HCL's native syntax that can be changed without breaking it.
func nativeValues(src []byte) (values []credential.Span) {
	tokens, _ := hclsyntax.LexConfig(src, "", hcl.InitialPos) // it was rendered from parsed blocks
	inHeader := false
	for i, token := range tokens {
		span := credential.Span{Start: token.Range.Start.Byte, End: token.Range.End.Byte}
		switch token.Type {
		case hclsyntax.TokenIdent:
			startsLine := i == 0 || tokens[i-1].Type == hclsyntax.TokenNewline
			inHeader = inHeader || startsLine && tokens[i+1].Type == hclsyntax.TokenOQuote
			// A map's key needs no quotes.
			if tokens[i+1].Type == hclsyntax.TokenEqual && len(token.Bytes) >= shortestDistinct {
				values = append(values, span)
			}
		case hclsyntax.TokenOBrace, hclsyntax.TokenNewline:
			inHeader = false
		case hclsyntax.TokenQuotedLit, hclsyntax.TokenStringLit, hclsyntax.TokenNumberLit:
			if last := len(values) - 1; last >= 0 && values[last].End == span.Start {
				values[last].End = span.End // the next line of a heredoc
			} else if !inHeader {
				values = append(values, span)
			}
		}
	}
	return values
}

// jsonValues returns the strings, the numbers and the long keys of a JSON document.
func jsonValues(src []byte) []credential.Span {
	return jsonLiterals(src, func([]string) bool { return true })
}

// stateValues leaves out of jsonValues what says which resource or output a value belongs to.
func stateValues(src []byte) []credential.Span {
	return jsonLiterals(src, func(keys []string) bool {
		switch {
		case len(keys) >= 3 && keys[0] == "outputs":
			return keys[2] == "value"
		case len(keys) >= 3 && keys[1] == "instances":
			return !slices.Contains([]string{"dependencies", "sensitive_attributes", "status"}, keys[2])
		}
		return slices.Equal(keys, []string{"resources", "module"}) // which has the keys of module instances
	})
}

// jsonLiterals returns those literals for which counts holds, given the keys that lead to them.
func jsonLiterals(src []byte, counts func(keys []string) bool) (values []credential.Span) {
	decoder := json.NewDecoder(bytes.NewReader(src))
	decoder.UseNumber()
	// next returns the next token, and where it is written, without its quotes.
	next := func() (json.Token, credential.Span) {
		start := int(decoder.InputOffset())
		token, _ := decoder.Token() // it was rendered from parsed text
		end := int(decoder.InputOffset())
		start = end - len(bytes.TrimLeft(src[start:end], " \t\r\n,:"))
		if _, isString := token.(string); isString {
			return token, credential.Span{Start: start + 1, End: end - 1}
		}
		return token, credential.Span{Start: start, End: end}
	}
	var read func(keys []string)
	read = func(keys []string) {
		token, span := next()
		switch token := token.(type) {
		case string, json.Number:
			if counts(keys) {
				values = append(values, span)
			}
		case json.Delim:
			for decoder.More() {
				inner := keys
				if token == '{' {
					key, span := next()
					name, _ := key.(string)
					if len(name) >= shortestDistinct && counts(keys) {
						values = append(values, span)
					}
					inner = append(slices.Clip(keys), name)
				}
				read(inner)
			}
			next()
		}
	}
	read(nil)
	return values
}

// secretsAmong cuts the secrets that were found in src down to the values. Both are in order. It leaves out a short
// secret that is only a part of some word, as one that is an ordinary word often is.
func secretsAmong(src []byte, found, values []credential.Span) (secrets []credential.Span) {
	isLetter := func(at int) bool {
		// The n of \n is no letter.
		return at >= 0 && at < len(src) && unicode.IsLetter(rune(src[at])) && (at == 0 || src[at-1] != '\\')
	}
	for _, secret := range found {
		if secret.End-secret.Start < shortestDistinct/2 && (isLetter(secret.Start-1) || isLetter(secret.End)) {
			continue
		}
		for len(values) > 0 && values[0].End <= secret.Start {
			values = values[1:]
		}
		for _, value := range values {
			if value.Start >= secret.End {
				break
			}
			start := max(value.Start, secret.Start)
			end := min(value.End, secret.End)
			start = end - len(bytes.TrimLeftFunc(src[start:end], unicode.IsSpace))
			end = start + len(bytes.TrimSpace(src[start:end]))
			if start < end {
				secrets = append(secrets, credential.Span{Start: start, End: end})
			}
		}
	}
	return secrets
}
