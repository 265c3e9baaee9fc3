package workspace

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

type variable struct {
	typ        cty.Type
	defaults   *typeexpr.Defaults
	expression bool // a --var or TF_VAR_ value is HCL, not literal text
	hasDefault bool
	fallback   cty.Value
	sensitive  bool
}

type namedValue struct {
	name  string
	value cty.Value
}

var variableSchema = schema([]string{"type", "default", "sensitive", "ephemeral"}, nil)

func (m *module) addVariable(b *hcl.Block) error {
	content, _, diags := b.Body.PartialContent(variableSchema)
	v := m.variables[b.Labels[0]]
	if v == nil {
		v = &variable{typ: cty.DynamicPseudoType}
		m.variables[b.Labels[0]] = v
	}
	for name, attr := range content.Attributes {
		if name == "type" {
			v.typ, v.defaults = tflang.VariableType(attr.Expr)
			v.expression = !v.typ.IsPrimitiveType()
			continue
		}
		value, _ := attr.Expr.Value(nil)
		if name == "default" {
			v.hasDefault = true
			v.fallback = value
		} else if s, _ := tflang.AsString(value); s == "true" {
			v.sensitive = true
		}
	}
	return tflang.FirstError(diags)
}

func (v *variable) parse(raw, source string) (cty.Value, error) {
	if !v.expression {
		return cty.StringVal(raw), nil
	}
	value, err := tflang.ParseValue(raw, source)
	if err != nil {
		err = fmt.Errorf(`%w; a value of this variable's type is written in HCL, like ["a"] or {key = "a"}`, err)
	}
	return value, err
}

// readVariables applies every local source of values, the weakest first.
func (c *Config) readVariables(root *module) error {
	c.values = map[string]cty.Value{}
	for _, name := range sortedKeys(root.variables) {
		c.values[name] = cty.DynamicVal
		if v := root.variables[name]; v.hasDefault {
			c.values[name] = v.fallback
		}
		if raw, ok := c.lookupEnv("TF_VAR_" + name); ok {
			value, err := root.variables[name].parse(raw, "TF_VAR_"+name)
			if err != nil {
				return err
			}
			c.set(name, value)
			c.envVars = append(c.envVars, name+"="+raw)
		}
	}
	fromEnv := len(c.given)
	auto, err := tflang.AutoVarFiles(c.Dir)
	if err != nil {
		return err
	}
	for _, name := range auto {
		file, err := c.readVarFile(filepath.Join(c.Dir, name))
		if err != nil {
			return err
		}
		c.autoVars = append(c.autoVars, file)
	}
	fromFiles := len(c.given)
	for i, v := range c.opts.Vars {
		var file textFile
		var err error
		if v.File != "" {
			file, err = c.readVarFile(c.find(v.File))
		} else {
			file, err = c.readAssignment(root, v.Assignment)
		}
		if err != nil {
			return err
		}
		file.name = fmt.Sprintf("%04d-%s", i+1, file.name)
		c.varFiles = append(c.varFiles, file)
	}
	c.local = map[string]localValues{}
	for i, given := range c.given {
		local := c.local[given.name]
		local.env = local.env || i < fromEnv
		local.file = local.file || i >= fromEnv && i < fromFiles
		local.flag = local.flag || i >= fromFiles
		c.local[given.name] = local
	}
	return nil
}

func (c *Config) set(name string, value cty.Value) {
	c.values[name] = value
	c.given = append(c.given, namedValue{name, value})
}

func (c *Config) readVarFile(path string) (textFile, error) {
	if !disk.Exists(path) {
		return textFile{}, fmt.Errorf("there is no variable file %s; check its name", path)
	}
	file, err := tflang.ReadVarFile(path)
	for _, name := range sortedKeys(file.Values) {
		c.set(name, file.Values[name])
	}
	return textFile{filepath.Base(path), file.Text}, err
}

// readAssignment turns a --var into a file, which keeps it out of process
// listings. The file is JSON, where a string is never a template.
func (c *Config) readAssignment(root *module, assignment string) (textFile, error) {
	name, raw, ok := strings.Cut(assignment, "=")
	if !ok {
		return textFile{}, errors.New("a --var has no equals sign; write it as --var NAME=VALUE")
	}
	v := root.variables[name]
	if v == nil {
		return textFile{}, fmt.Errorf("--var sets %q, but the root module declares no such variable; "+
			"check the spelling or leave it out", name)
	}
	value, err := v.parse(raw, "--var "+name)
	if err != nil {
		return textFile{}, err
	}
	c.set(name, value)
	text, err := ctyjson.SimpleJSONValue{Value: cty.ObjectVal(map[string]cty.Value{name: value})}.MarshalJSON()
	if err != nil {
		return textFile{}, fmt.Errorf("--var %s: %w", name, err)
	}
	return textFile{"var.tfvars.json", text}, nil
}

func (c *Config) checkVariables(root *module) error {
	isGiven := map[string]bool{}
	for _, given := range c.given {
		isGiven[given.name] = true
	}
	var missing, defaulted []string
	for _, name := range sortedKeys(root.variables) {
		v := root.variables[name]
		value := c.values[name]
		switch {
		case isGiven[name]:
			if v.defaults != nil && !value.IsNull() {
				value = v.defaults.Apply(value)
			}
			if _, err := convert.Convert(value, v.typ); err != nil {
				return fmt.Errorf("the value of variable %q does not fit its type (%w); correct it", name, err)
			}
		case v.hasDefault:
			defaulted = append(defaulted, name)
		case !c.opts.Stateless:
			missing = append(missing, name)
		}
	}
	const unavailable = "Variables stored in the HCP Terraform or Terraform Enterprise workspace are not available " +
		"locally"
	hosted := isHosted(backendType(root.backend)) && c.opts.Stored == nil
	if len(missing) > 0 {
		err := fmt.Errorf("no value for required variable %s; set it with --var, --var-file or TF_VAR_%s",
			strings.Join(missing, ", "), missing[0])
		if hosted {
			err = fmt.Errorf("%w. %s", err, unavailable)
		}
		return err
	}
	if hosted && len(defaulted) > 0 {
		c.notef("%s, so these took their defaults: %s. Set them with --var or --var-file.", unavailable,
			strings.Join(defaulted, ", "))
	} else if hosted {
		c.notef("%s, so only local values and credentials were used.", unavailable)
	}
	return nil
}
