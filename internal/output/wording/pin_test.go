package wording

import (
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

func TestWorkaroundKeepsTheHostThatTheCLIWouldNotAssume(t *testing.T) {
	for _, c := range [][3]string{
		{report.Terraform, "registry.terraform.io/a/b", "a/b"},
		{report.OpenTofu, "registry.opentofu.org/a/b", "a/b"},
		{report.OpenTofu, "registry.terraform.io/a/b", "registry.terraform.io/a/b"},
		{report.Terraform, `x/${a}"`, `x/$${a}\"`},
	} {
		_, block := result{&report.Report{Tofu: c[0] == report.OpenTofu, Subject: c[1], Pin: new("1.0.0")}}.workaround()
		_, problems := hclsyntax.ParseConfig([]byte(block), "", hcl.InitialPos)
		if problems.HasErrors() || !slices.Contains(strings.Split(block, "\n"), `      source  = "`+c[2]+`"`) {
			t.Errorf("%v: %v\n%s", c, problems, block)
		}
	}
}
