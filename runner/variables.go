package runner

import (
	"context"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/terraform-exec/tfexec"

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
	// The CLI reports a file that cannot be read.
	root, _ := tflang.ReadModule(r.Sandbox.Dir, tflang.ReadOptions{Dialect: tflang.DialectOf(r.Tofu)})
	for _, variable := range root.Variables() {
		if variable.Ephemeral {
			return true
		}
	}
	return false
}
