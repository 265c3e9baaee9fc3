package workspace

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	tfaddr "github.com/hashicorp/terraform-registry-address"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfbisect/tfbisect/internal/secret/credential"
	"github.com/tfbisect/tfbisect/internal/terraform/mention"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/terraform/tfstate"
)

// LooksSecret reports whether the name of a variable, attribute or environment
// variable suggests that its value is a credential.
func LooksSecret(name string) bool { return credential.HintOf(name) >= credential.Likely }

// A label is what is known of a value from where it stands.
type label struct {
	name      string
	hint      credential.Hint
	sensitive bool // marked so, which no name or value overrules
}

var markedSensitive = label{sensitive: true}

type secretSet struct {
	values map[string]bool
	hints  map[string]credential.Hint // a state repeats a few names very often
}

func newSecretSet() secretSet { return secretSet{map[string]bool{}, map[string]credential.Hint{}} }

// field returns the label of a field of the object that has the label holder.
func (set secretSet) field(holder label, name string) label {
	if holder.sensitive {
		return holder
	}
	own, known := set.hints[name]
	if !known {
		own = credential.HintOf(name)
		set.hints[name] = own
	}
	return label{name: name, hint: credential.HintInside(holder.name, holder.hint, name, own)}
}

// valueField returns the label of the value in a pair such as {name = "DB_PASSWORD", value = "x"}.
func (set secretSet) valueField(holder label, pairName string) label {
	plain := set.field(holder, "value")
	named := set.field(label{}, pairName)
	if !plain.sensitive && named.hint > plain.hint {
		return named
	}
	return plain
}

func (set secretSet) addText(at label, value string) {
	if value != "" && (at.sensitive || at.hint.Fits(value)) {
		set.values[value] = true
	}
	if mention.IsProse(at.name) { // may give an example of a credential
		return
	}
	for _, part := range credential.Within(value) {
		set.values[strings.Clone(part)] = true // or it would keep all of value in memory
	}
}

// addJSON takes a value from a state.
func (set secretSet) addJSON(at label, v any) {
	switch v := untyped(v).(type) {
	case string:
		set.addText(at, v)
	case json.Number:
		set.addText(at, v.String())
	case []any:
		for _, item := range v {
			set.addJSON(at, item)
		}
	case map[string]any:
		for key, item := range v {
			if pairName, isPair := v["name"].(string); isPair && key == "value" {
				set.addJSON(set.valueField(at, pairName), item)
			} else {
				set.addJSON(set.field(at, key), item)
			}
		}
	}
}

// addValue takes the known parts of a configuration's value.
func (set secretSet) addValue(at label, v cty.Value) {
	if v.IsMarked() {
		v, _ = v.Unmark()
	}
	switch {
	case v.IsNull() || !v.IsKnown() || v.Type() == cty.Bool:
	case v.Type().IsObjectType() || v.Type().IsMapType():
		fields := v.AsValueMap()
		for key, item := range fields {
			if pairName, isPair := unmarkedString(fields["name"]); isPair && key == "value" {
				set.addValue(set.valueField(at, pairName), item)
			} else {
				set.addValue(set.field(at, key), item)
			}
		}
	case v.CanIterateElements():
		for _, item := range v.Elements() {
			set.addValue(at, item)
		}
	default:
		if s, ok := tflang.AsString(v); ok {
			set.addText(at, s)
		}
	}
}

func unmarkedString(v cty.Value) (string, bool) {
	v, _ = v.Unmark()
	return tflang.AsString(v)
}

func (set secretSet) addInstance(in *tfstate.Instance) {
	set.addJSON(label{}, in.Attributes)
	for _, raw := range in.Sensitive {
		var steps []struct{ Value any }
		if json.Unmarshal(raw, &steps) != nil || len(steps) == 0 {
			continue
		}
		value := in.Attributes
		for _, step := range steps {
			key := fmt.Sprint(untyped(step.Value))
			switch v := untyped(value).(type) {
			case map[string]any:
				value = v[key]
			case []any: // a set has no positions, so all of it counts
				if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(v) {
					value = v[i]
				}
			}
		}
		set.addJSON(markedSensitive, value)
	}
}

func (set secretSet) addOutput(name string, o tfstate.Output) {
	set.addJSON(set.field(label{sensitive: o.Sensitive}, name), o.Value)
}

// untyped unwraps a value that a state stores together with its type.
func untyped(v any) any {
	if m, ok := v.(map[string]any); ok && len(m) == 2 && m["type"] != nil {
		if inner, ok := m["value"]; ok {
			text, _ := json.Marshal(m["type"])
			if _, err := ctyjson.UnmarshalType(text); err == nil {
				return inner
			}
		}
	}
	return v
}

type leafFunc func(path []string, value string)

// eachJSONLeaf visits strings and numbers. The path is only valid during the call.
func eachJSONLeaf(v any, path []string, visit leafFunc) {
	switch v := untyped(v).(type) {
	case string:
		visit(path, v)
	case json.Number:
		visit(path, v.String())
	case []any:
		for _, item := range v {
			eachJSONLeaf(item, path, visit)
		}
	case map[string]any:
		for key, item := range v {
			eachJSONLeaf(item, append(path, key), visit)
		}
	}
}

// eachLeaf is eachJSONLeaf for the known parts of a configuration's value.
func eachLeaf(v cty.Value, path []string, visit leafFunc) {
	switch {
	case v.IsNull() || !v.IsKnown() || v.Type() == cty.Bool:
	case v.CanIterateElements():
		for key, item := range v.Elements() {
			if v.Type().IsObjectType() || v.Type().IsMapType() {
				eachLeaf(item, append(path, key.AsString()), visit)
			} else {
				eachLeaf(item, path, visit)
			}
		}
	default:
		if s, ok := tflang.AsString(v); ok {
			visit(path, s)
		}
	}
}

// Secrets lists the values, however short, that are marked sensitive or are
// credentials by their name or shape, in the variables, the configuration or the state.
func (s *Snapshot) Secrets() []string { return slices.Clone(s.secrets) }

// StateValue is one string or number among a resource's attributes.
type StateValue struct {
	Provider tfaddr.Provider
	Data     bool
	Type     string
	Path     []string // attribute names and map keys; no list positions
	Value    string
}

// StateValues lists the state's values that keep accepts, so that a provider's
// schema can say which are sensitive. It reads the snapshot's copy, so it must be
// called before that is removed.
func (s *Snapshot) StateValues(keep func(value string) bool) []StateValue {
	var values []StateValue
	done := 0
	reader := tfstate.Reader{
		Instance: func(in *tfstate.Instance) {
			eachJSONLeaf(in.Attributes, nil, func(path []string, value string) {
				if keep(value) {
					values = append(values, StateValue{Path: slices.Clone(path), Value: value})
				}
			})
		},
		Resource: func(r tfstate.Resource) {
			for ; done < len(values); done++ {
				v := &values[done]
				v.Provider = s.stateProvider(r.Provider)
				v.Data = r.Mode == "data"
				v.Type = r.Type
			}
		},
	}
	_ = reader.ReadFile(s.layout.under(s.top).State) // it has been read once; there may be none
	return values
}
