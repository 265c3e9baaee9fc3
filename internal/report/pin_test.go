package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

func TestConstraint(t *testing.T) {
	rename := func(i int, version string) func(*Report) {
		return func(r *Report) {
			r.Probes[r.index(r.Releases[i])].Version, r.Releases[i] = version, version
		}
	}
	for name, c := range map[string]struct {
		report *Report
		want   string
	}{
		"fixed":              {history("gSg.g"), ">= 1.2.0"},
		"never fixed":        {history("gSb"), "1.0.0"},
		"ends in an error":   {history("gSd"), "1.0.0"},
		"nothing works":      {history("uSd"), ""},
		"back at once":       {history("gSgb"), "1.2.0"},
		"back later":         {history("gSg.g.bg"), ">= 1.2.0, <= 1.4.0"},
		"newest differs":     {history("gSg.d"), "1.2.0"},
		"newest untestable":  {history("gSggu"), ">= 1.2.0, <= 1.3.0"},
		"newest not reached": {history("gSg..", func(r *Report) { r.Outcome = Interrupted }), "1.2.0"},
		"prerelease fix":     {history("gSg", rename(2, "2.0.0-beta1")), "2.0.0-beta1"},
		"then a release":     {history("gSgg", rename(2, "1.3.0-rc1")), ">= 1.3.0"},
		"local build":        {history("gSg", rename(2, "local")), "1.0.0"},
		"no range":           {history("gSg", func(r *Report) { r.Outcome = Everywhere }), ""},
	} {
		if got := value(Constraint(c.report)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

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
