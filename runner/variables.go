package runner

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclparse"
	"github.com/hashicorp/terraform-exec/tfexec"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

func (r *Run) varFileArgs() []string {
	var args []string
	for _, file := range r.Sandbox.VarFiles {
		args = append(args, "-var-file="+file)
	}
	return args
}

// tofuComparesVariables is the first OpenTofu known to refuse a saved plan unless the variables agree
// with it. They do not if terraform.tfvars is read again without the files that outranked it.
// https://github.com/opentofu/opentofu/blob/v1.11.0/internal/tofu/context_apply.go#L337
var tofuComparesVariables = version.Must(version.NewVersion("1.11.0"))

// savedPlanNeedsVariables reports whether the apply of a saved plan must be given the variable files
// again. Otherwise it must not be: older CLIs refuse them.
func (r *Run) savedPlanNeedsVariables(ctx context.Context) (bool, error) {
	if len(r.Sandbox.VarFiles) == 0 {
		return false, nil
	}
	if needs := r.hasEphemeralVariable(); needs || !r.Tofu {
		return needs, nil
	}
	var tofu *version.Version
	err := r.query(ctx, func(ctx context.Context, tf *tfexec.Terraform) (err error) {
		tofu, _, err = tf.Version(ctx, false)
		return err
	})
	return err == nil && tofu.Core().GreaterThanOrEqual(tofuComparesVariables), err
}

// hasEphemeralVariable reports whether the root module has a variable that a saved plan leaves out.
func (r *Run) hasEphemeralVariable() bool {
	names, _ := tflang.ConfigFiles(r.Sandbox.Dir, r.Tofu)
	return slices.ContainsFunc(names, func(name string) bool {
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
