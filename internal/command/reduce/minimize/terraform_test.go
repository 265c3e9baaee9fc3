package minimize

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

func TestWithTerraformKeepsTheFailureAskedFor(t *testing.T) {
	cli := testbed.NeedTerraform(t)
	in := setUp(t, t.TempDir(), files{
		"terraform.tfvars": "size = 0\npassword = \"s3cret\"",
		"main.tf": `
variable "size" { type = number }
variable "password" { sensitive = true }
resource "terraform_data" "base" { input = var.password }
resource "terraform_data" "another" { input = tonumber("x${var.size}") }
module "m" {
  source = "./m"
  size   = var.size
  base   = terraform_data.base.id
}
output "id" { value = module.m.id }`,
		"m/main.tf": `
variable "size" {}
variable "base" {}
locals { items = range(var.size) }
resource "terraform_data" "bad" {
  input            = element(local.items, 0)
  triggers_replace = [var.base]
  lifecycle { create_before_destroy = true }
}
output "id" { value = terraform_data.bad.id }`,
	}, nil, "module.m.terraform_data.bad")
	in.Subject, in.Pins, in.Jobs = tfaddr.Provider{}, nil, 2
	run := func(ctx context.Context, dir string, args ...string) (string, error) {
		cmd := exec.CommandContext(ctx, cli, append(args, "-no-color")...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "CHECKPOINT_DISABLE=1")
		out, err := cmd.CombinedOutput()
		return strings.Join(strings.Fields(string(out)), " "), err
	}
	in.Try = func(ctx context.Context, dir string, varFiles []string) (bool, error) {
		if out, err := run(ctx, dir, "init"); err != nil {
			t.Errorf("invalid candidate: %s", out)
		}
		args := []string{"plan", "-input=false"}
		for _, name := range varFiles {
			args = append(args, "-var-file="+name)
		}
		out, _ := run(ctx, dir, args...)
		return strings.Contains(out, "with an empty list"), nil
	}
	e, f := reduced(t, in)
	expect(t, f, []string{"input = element(range(0), 0)"}, []string{"another", "base", "variable", "lifecycle", "output", "s3cret"})
	out := filepath.Join(in.Scratch, "out")
	if text, err := run(t.Context(), out, "fmt", "-check", "-recursive"); err != nil {
		t.Errorf("not formatted: %s", text)
	}
	if fails, _ := in.Try(t.Context(), out, e.VarFiles); !fails || e.LinesAfter != 6 {
		t.Errorf("fails = %v, %+v", fails, e)
	}
}
