package tflang

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// AsString converts a known string, number or boolean to text.
func AsString(v cty.Value) (string, bool) {
	if v.IsNull() || !v.IsKnown() {
		return "", false
	}
	v, err := convert.Convert(v, cty.String)
	if err != nil {
		return "", false
	}
	return v.AsString(), true
}

// Literal evaluates an expression that may refer to nothing. It is unknown for any other.
func Literal(expr hcl.Expression) cty.Value {
	if value, diags := expr.Value(nil); !diags.HasErrors() {
		return value
	}
	return cty.DynamicVal
}

// LiteralText is the text of a literal string, number or boolean, and empty for any other expression or nil.
func LiteralText(expr hcl.Expression) string {
	if expr == nil {
		return ""
	}
	text, _ := AsString(Literal(expr))
	return text
}

// ParseValue evaluates a value that is written in HCL outside any file. source names it in the error.
func ParseValue(text, source string) (cty.Value, error) {
	expr, diags := hclsyntax.ParseExpression([]byte(text), source, hcl.InitialPos)
	if !diags.HasErrors() {
		var value cty.Value
		value, diags = expr.Value(nil)
		if !diags.HasErrors() {
			return value, nil
		}
	}
	// The detail could quote a secret.
	return cty.NilVal, fmt.Errorf("%s: %s", source, diags[0].Summary)
}

// VarFile is a variable file's base name, its content as UTF-8, and the values that it gives.
type VarFile struct {
	Name   string
	Text   []byte
	Values map[string]cty.Value
}

// ReadVarFile reads a variable file. Its errors quote no value.
func ReadVarFile(path string) (VarFile, error) {
	text, err := ReadText(path)
	if err != nil {
		return VarFile{}, err
	}
	values := map[string]cty.Value{}
	file, diags := Parse(text, path)
	if !diags.HasErrors() {
		var attrs hcl.Attributes
		attrs, diags = file.Body.JustAttributes()
		for _, name := range slices.Sorted(maps.Keys(attrs)) {
			value, more := attrs[name].Expr.Value(nil)
			values[name] = value
			diags = diags.Extend(more)
		}
	}
	if diags.HasErrors() {
		// The detail could quote a secret.
		return VarFile{}, fmt.Errorf("%v: %s; correct that variable file and run again", diags[0].Subject,
			diags[0].Summary)
	}
	return VarFile{filepath.Base(path), text, values}, nil
}
