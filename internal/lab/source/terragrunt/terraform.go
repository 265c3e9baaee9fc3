package terragrunt

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/builds/tfcli"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// terraformFor returns the CLI of the unit in dir, whose terraform_binary is binary. It is "" if PATH offers no other.
func (s *session) terraformFor(dir, binary string) (string, error) {
	if s.Terraform != "" {
		return anchorProgram(".", s.Terraform), nil
	}
	named := anchorProgram(dir, cmp.Or(firstEnv("TG_TF_PATH", "TERRAGRUNT_TFPATH"), binary))
	if named != "" && !onPath(named) {
		return "", fmt.Errorf("TG_TF_PATH or terraform_binary names %s, which is not there: "+
			"install it, or name another with --terraform", named)
	}
	return chooseTerraform(named, onPath("terraform"), onPath("tofu")), nil
}

// chooseTerraform prefers OpenTofu, as Terragrunt does.
func chooseTerraform(named string, hasTerraform, hasTofu bool) string {
	switch {
	case hasTerraform && hasTofu:
		return cmp.Or(named, "tofu")
	case named == "terraform" || named == "tofu":
		return ""
	}
	return named
}

// executableFor returns what terraform stands for in dir. A version manager may run another outside it, or none.
func executableFor(ctx context.Context, dir, terraform string) string {
	if installed, err := tfcli.Installed(ctx, dir, terraform, nil); err == nil && len(installed) > 0 {
		return installed[0].Path
	}
	return terraform // whatever runs it says what is wrong
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// anchorProgram makes a program's path absolute. A bare name stays one.
func anchorProgram(dir, name string) string {
	if name == "" || filepath.Base(name) == name {
		return name
	}
	path, _ := filepath.Abs(disk.Resolve(dir, name)) // empty only without a current directory
	return path
}
