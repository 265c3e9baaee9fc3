package terragrunt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// `render --json` passes every number through a float64, where Terraform gets all its digits. The HCL form keeps them,
// so the numbers of the inputs are taken from that. See marshalCtyValueJSONWithoutType in
// https://github.com/gruntwork-io/terragrunt/blob/v1.1.1/internal/cli/commands/render/render.go

// hasNumbers reports whether there is a number anywhere in the inputs.
func hasNumbers(inputs map[string]json.RawMessage) bool {
	for _, raw := range inputs {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		for {
			token, err := decoder.Token()
			if err != nil {
				break
			}
			if _, isNumber := token.(float64); isNumber {
				return true
			}
		}
	}
	return false
}

// restoreNumbers gives each number in the inputs the digits that it has in the output of `render --format hcl`.
// All else stays, as a second evaluation may give other strings, and its paths lead into the mirror.
func restoreNumbers(inputs map[string]json.RawMessage, renderedHCL []byte) error {
	exact, err := inputsIn(renderedHCL)
	if err != nil {
		return err
	}
	for name, raw := range inputs {
		var rounded ctyjson.SimpleJSONValue
		if err := json.Unmarshal(raw, &rounded); err != nil {
			return err
		}
		restored, err := cty.Transform(rounded.Value, func(path cty.Path, v cty.Value) (cty.Value, error) {
			if v.Type() != cty.Number {
				return v, nil
			}
			number, err := append(cty.GetAttrPath(name), path...).Apply(exact)
			if err != nil || number.Type() != cty.Number {
				return v, fmt.Errorf("the input %s differs from one evaluation to the next", name)
			}
			return number, nil
		})
		if err != nil {
			return err
		}
		inputs[name], err = json.Marshal(ctyjson.SimpleJSONValue{Value: restored})
		if err != nil {
			return err
		}
	}
	return nil
}

// bareFor matches a key that Terragrunt leaves unquoted, though HCL takes it for the start of a for expression.
var bareFor = lazyregexp.New(`(?m)^ *for +=`)

// inputsIn reads only the last attribute of a rendered configuration, so the rest need not be valid.
func inputsIn(renderedHCL []byte) (cty.Value, error) {
	const attribute = "\ninputs "
	text := append([]byte("\n"), renderedHCL...)
	at := bytes.LastIndex(text, []byte(attribute))
	if at < 0 {
		return cty.NilVal, errors.New("it has no inputs")
	}
	_, source, _ := bytes.Cut(text[at:], []byte("="))
	source = bareFor.ReplaceAll(source, []byte(`"for" =`))
	expr, diags := hclsyntax.ParseExpression(source, "inputs", hcl.InitialPos)
	if err := tflang.FirstError(diags); err != nil {
		return cty.NilVal, err
	}
	value, diags := expr.Value(nil)
	return value, tflang.FirstError(diags)
}
