package tflang

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// A Variable is an input variable, with the override files applied.
type Variable struct {
	Type     cty.Type
	Optional *typeexpr.Defaults // of the type's optional attributes

	HasDefault bool
	Default    cty.Value
	Ephemeral  bool
	// Secret is set if any of its blocks, even an overridden one, makes it sensitive or ephemeral.
	Secret bool

	takesHCL bool // a --var or TF_VAR_ value is HCL, not literal text
}

// Variables are a module's, by name.
type Variables map[string]*Variable

// Variables returns the input variables.
func (m *Module) Variables() Variables {
	variables := Variables{}
	for _, d := range m.declarations("variable") {
		v := &Variable{Type: cty.DynamicPseudoType, Ephemeral: isTrue(d.Attributes["ephemeral"])}
		if attribute := d.Attributes["type"]; attribute != nil {
			v.Type, v.Optional = VariableType(attribute.Expr)
			v.takesHCL = !v.Type.IsPrimitiveType()
		}
		if attribute := d.Attributes["default"]; attribute != nil {
			v.HasDefault = true
			v.Default, _ = attribute.Expr.Value(nil)
		}
		for _, b := range d.Blocks {
			v.Secret = v.Secret || isTrue(b.Attributes()["sensitive"]) || isTrue(b.Attributes()["ephemeral"])
		}
		variables[d.Name] = v
	}
	return variables
}

// VariableType reads a variable's type argument. One that only Terraform can judge, such as a bare list, is dynamic.
// A value from --var or TF_VAR_NAME is plain text if the type is primitive, and HCL if not.
func VariableType(expr hcl.Expression) (cty.Type, *typeexpr.Defaults) {
	typ, defaults, diags := typeexpr.TypeConstraintWithDefaults(expr)
	if diags.HasErrors() {
		return cty.DynamicPseudoType, nil
	}
	return typ, defaults
}

func isTrue(attribute *hcl.Attribute) bool {
	if attribute == nil {
		return false
	}
	value, err := convert.Convert(Literal(attribute.Expr), cty.Bool)
	return err == nil && value.RawEquals(cty.True)
}

// Parse reads a value from --var or TF_VAR_NAME. source names it in the error.
func (v *Variable) Parse(text, source string) (cty.Value, error) {
	if !v.takesHCL {
		return cty.StringVal(text), nil
	}
	value, err := ParseValue(text, source)
	if err != nil {
		err = fmt.Errorf(`%w; a value of this variable's type is written in HCL, like ["a"] or {key = "a"}`, err)
	}
	return value, err
}

// A VarFlag is one --var (Assignment, as NAME=VALUE) or one --var-file (File).
type VarFlag struct{ Assignment, File string }

// Inputs are the local sources of values for a root module's variables. Each field outranks the one before it,
// and so does each file in a list.
type Inputs struct {
	Env   map[string]cty.Value
	Auto  []VarFile // those that Terraform finds by itself
	Flags []VarFile // one for each VarFlag
}

// ReadInputs reads the values for the variables of the root module in dir.
func (vs Variables) ReadInputs(dir string, lookupEnv func(string) (string, bool), flags []VarFlag) (Inputs, error) {
	in := Inputs{Env: map[string]cty.Value{}}
	for _, name := range slices.Sorted(maps.Keys(vs)) {
		if text, isSet := lookupEnv("TF_VAR_" + name); isSet {
			value, err := vs[name].Parse(text, "TF_VAR_"+name)
			if err != nil {
				return Inputs{}, err
			}
			in.Env[name] = value
		}
	}
	names, err := AutoVarFiles(dir)
	if err != nil {
		return Inputs{}, err
	}
	for _, name := range names {
		file, err := vs.readFlag(VarFlag{File: filepath.Join(dir, name)})
		if err != nil {
			return Inputs{}, err
		}
		in.Auto = append(in.Auto, file)
	}
	for _, flag := range flags {
		file, err := vs.readFlag(flag)
		if err != nil {
			return Inputs{}, err
		}
		in.Flags = append(in.Flags, file)
	}
	return in, nil
}

// Values returns the value that counts for each variable that is given one.
func (in Inputs) Values() map[string]cty.Value {
	values := maps.Clone(in.Env)
	for _, file := range slices.Concat(in.Auto, in.Flags) {
		maps.Copy(values, file.Values)
	}
	return values
}

// readFlag turns a --var into a file too, which keeps it out of process listings.
func (vs Variables) readFlag(flag VarFlag) (VarFile, error) {
	if flag.File != "" {
		if !disk.Exists(flag.File) {
			return VarFile{}, fmt.Errorf("there is no variable file %s; check its name", flag.File)
		}
		return ReadVarFile(flag.File)
	}
	name, text, ok := strings.Cut(flag.Assignment, "=")
	if !ok {
		return VarFile{}, errors.New("a --var has no equals sign; write it as --var NAME=VALUE")
	}
	if vs[name] == nil {
		return VarFile{}, fmt.Errorf("--var sets %q, but the root module declares no such variable; "+
			"check the spelling or leave it out", name)
	}
	value, err := vs[name].Parse(text, "--var "+name)
	if err != nil {
		return VarFile{}, err
	}
	file, err := NewVarFile("var", map[string]cty.Value{name: value})
	if err != nil {
		return VarFile{}, fmt.Errorf("--var %s: %w", name, err)
	}
	return file, nil
}

// NewVarFile writes values as STEM.tfvars.json. In JSON a string is never a template.
func NewVarFile(stem string, values map[string]cty.Value) (VarFile, error) {
	text, err := ctyjson.SimpleJSONValue{Value: cty.ObjectVal(values)}.MarshalJSON()
	return VarFile{Name: stem + ".tfvars.json", Text: text, Values: values}, err
}
