package workspace

import (
	"fmt"
	"maps"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

type namedValue struct {
	name  string
	value cty.Value
}

// readVariables applies every local source of values.
func (c *Config) readVariables(root *module) error {
	var flags []tflang.VarFlag
	for _, v := range c.opts.Vars {
		if v.File != "" {
			v.File = c.find(v.File)
		}
		flags = append(flags, tflang.VarFlag(v))
	}
	inputs, err := root.variables.ReadInputs(c.Dir, c.lookupEnv, flags)
	if err != nil {
		return err
	}
	c.inputs = inputs
	c.values = map[string]cty.Value{}
	for name, v := range root.variables {
		c.values[name] = cty.DynamicVal
		if v.HasDefault {
			c.values[name] = v.Default
		}
	}
	maps.Copy(c.values, inputs.Values())
	c.addGiven(inputs.Env)
	for _, name := range sortedKeys(inputs.Env) {
		c.envVars = append(c.envVars, name+"="+c.getenv("TF_VAR_"+name))
	}
	for _, file := range inputs.Auto {
		c.addGiven(file.Values)
		c.autoVars = append(c.autoVars, textFile{file.Name, file.Text})
	}
	for _, file := range inputs.Flags {
		c.addVarFile(file)
	}
	return nil
}

func (c *Config) addGiven(values map[string]cty.Value) {
	for _, name := range sortedKeys(values) {
		c.given = append(c.given, namedValue{name, values[name]})
	}
}

// addVarFile adds a file for the command line, after those that it outranks.
func (c *Config) addVarFile(file tflang.VarFile) {
	c.addGiven(file.Values)
	c.varFiles = append(c.varFiles, textFile{fmt.Sprintf("%04d-%s", len(c.varFiles)+1, file.Name), file.Text})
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
			if v.Optional != nil && !value.IsNull() {
				value = v.Optional.Apply(value)
			}
			if _, err := convert.Convert(value, v.Type); err != nil {
				return fmt.Errorf("the value of variable %q does not fit its type (%w); correct it", name, err)
			}
		case v.HasDefault:
			defaulted = append(defaulted, name)
		case !c.opts.Stateless && len(c.opts.Scripts) == 0:
			missing = append(missing, name)
		}
	}
	const unavailable = "Variables stored in the HCP Terraform or Terraform Enterprise workspace are not available " +
		"locally"
	hosted := isHosted(tflang.BackendType(root.backend)) && c.opts.Stored == nil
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
