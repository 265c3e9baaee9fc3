package runner

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclparse"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

func (r *Run) varFileArgs() []string {
	var args []string
	for _, file := range r.Sandbox.VarFiles {
		args = append(args, "-var-file="+file)
	}
	return args
}

// savedPlanNeedsVariables reports whether the root module has an ephemeral variable, which a saved plan
// leaves out. Otherwise variables must not be given with one: CLIs that lack the feature refuse them.
func (r *Run) savedPlanNeedsVariables() bool {
	entries, _ := os.ReadDir(r.Sandbox.Dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		name := entry.Name()
		kind := filepath.Ext(strings.TrimSuffix(name, ".json"))
		if strings.HasPrefix(name, ".") || kind != ".tf" && (kind != ".tofu" || !r.Tofu) {
			return false
		}
		text, _ := os.ReadFile(filepath.Join(r.Sandbox.Dir, name)) // the CLI reports a file that it cannot read
		return declaresEphemeralVariable(name, text)
	})
}

func declaresEphemeralVariable(name string, text []byte) bool {
	parse := hclparse.NewParser().ParseHCL
	if strings.HasSuffix(name, ".json") {
		parse = hclparse.NewParser().ParseJSON
	}
	file, _ := parse(text, name)
	if file == nil {
		return false
	}
	variables, _, _ := file.Body.PartialContent(&hcl.BodySchema{
		Blocks: []hcl.BlockHeaderSchema{{Type: "variable", LabelNames: []string{"name"}}},
	})
	return slices.ContainsFunc(variables.Blocks, func(variable *hcl.Block) bool {
		settings, _, _ := variable.Body.PartialContent(&hcl.BodySchema{
			Attributes: []hcl.AttributeSchema{{Name: "ephemeral"}},
		})
		setting := settings.Attributes["ephemeral"]
		if setting == nil {
			return false
		}
		value, _ := setting.Expr.Value(nil)
		value, err := convert.Convert(value, cty.Bool)
		return err == nil && value.RawEquals(cty.True)
	})
}
