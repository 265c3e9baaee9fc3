package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

func TestWorkaroundKeepsTheHostThatTheCLIWouldNotAssume(t *testing.T) {
	for _, c := range [][3]string{
		{"Terraform 1.11.4", "registry.terraform.io/a/b", "a/b"},
		{"OpenTofu 1.11.5", "registry.opentofu.org/a/b", "a/b"},
		{"OpenTofu 1.11.5", "registry.terraform.io/a/b", "registry.terraform.io/a/b"},
		{"Terraform 1.11.4", `x/${a}"`, `x/$${a}\"`},
	} {
		_, block := (&Report{CLI: c[0], Subject: c[1], Pin: new("1.0.0")}).workaround()
		_, problems := hclsyntax.ParseConfig([]byte(block), "", hcl.InitialPos)
		if problems.HasErrors() || !slices.Contains(strings.Split(block, "\n"), `      source  = "`+c[2]+`"`) {
			t.Errorf("%v: %v\n%s", c, problems, block)
		}
	}
}
