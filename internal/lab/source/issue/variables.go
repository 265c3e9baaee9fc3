package issue

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/workspace"
)

// settleVariables declares the root module's variables that are only referred to, gives them the values
// that were pasted or typed after -var, and returns the names of those that are used and still have none.
func (c *config) settleVariables(pasted []snippet, typed []workspace.Var, said *notes) (unset []string) {
	used := c.usedVariables()
	var undeclared []string
	for _, name := range slices.Sorted(maps.Keys(used)) {
		if !c.has(rootModule, "var."+name) && !slices.Contains(c.brokenNames, "var."+name) {
			c.declare(rootModule, fmt.Sprintf("variable %q {}\n", name))
			undeclared = append(undeclared, name)
		}
	}
	if len(undeclared) > 0 {
		said.add("These variables are not declared, so declarations were added: %s.", words.List(undeclared))
	}

	values := c.pastedValues(pasted, said)
	for _, v := range typed {
		if name, value, ok := strings.Cut(v.Assignment, "="); ok && c.has(rootModule, "var."+name) {
			values[name] = name + " = " + c.asExpression(name, value)
			said.add("The value of %s was taken from the command's -var.", name)
		}
	}
	for i, d := range c.declarations {
		name := strings.TrimPrefix(d.name, "var.")
		switch {
		case d.kind != "variable" || d.module != rootModule:
		case values[name] != "":
			c.extra["terraform.tfvars"] += values[name] + "\n"
		case d.block.Body.Attributes["default"] != nil:
		case used[name]:
			unset = append(unset, name)
		default: // nothing can depend on its value
			c.declarations[i] = d.edited([]string{"validation", "nullable"}, "default = null")
		}
	}
	slices.Sort(unset)
	return unset
}

func (c *config) usedVariables() map[string]bool {
	used := map[string]bool{}
	for _, d := range c.declarations {
		for _, reference := range d.references() {
			if name, ok := strings.CutPrefix(reference, "var."); ok && d.module == rootModule && reference != d.name {
				used[name] = true
			}
		}
	}
	return used
}

// pastedValues returns, by name, the assignments of a variable file. A fence that is not called one
// counts only if it sets nothing but variables, as it may be a few of a resource's arguments.
func (c *config) pastedValues(pasted []snippet, said *notes) map[string]string {
	isOther := func(name string) bool { return !c.has(rootModule, "var."+name) }
	chosen := map[string]snippet{}
	for _, s := range pasted {
		name := s.attribute.Name
		if isOther(name) || s.role == workaround || !tflang.Literal(s.attribute.Expr).IsWhollyKnown() ||
			!strings.HasSuffix(s.file, ".tfvars") && slices.ContainsFunc(s.siblings, isOther) {
			continue
		}
		if other, twice := chosen[name]; !twice || s.role >= other.role {
			chosen[name] = s
		}
	}
	values := map[string]string{}
	var sources []string
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		values[name] = chosen[name].written()
		sources = append(sources, name+" from line "+strconv.Itoa(chosen[name].at.number))
	}
	if len(sources) > 0 {
		said.add("Variables' values were taken: %s.", words.List(sources))
	}
	return values
}

// asExpression writes the value of a -var in HCL. It is HCL already unless the variable's type is primitive.
func (c *config) asExpression(name, typed string) string {
	value := cty.StringVal(typed)
	for _, d := range c.declarations {
		if d.module != rootModule || d.name != "var."+name || d.block.Body.Attributes["type"] == nil {
			continue
		}
		if declared, _ := tflang.VariableType(d.block.Body.Attributes["type"].Expr); !declared.IsPrimitiveType() {
			if _, err := tflang.ParseValue(typed, name); err == nil {
				return typed
			}
		}
	}
	return string(hclwrite.TokensForValue(value).Bytes())
}
