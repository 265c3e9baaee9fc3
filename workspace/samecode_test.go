package workspace

import (
	"maps"
	"strings"
	"testing"
)

func TestSameCode(t *testing.T) {
	const main = `terraform {
  required_providers {
    a = { source = "acme/a", version = "1.9.0" }
    b = { source = "acme/b" }
  }
}
resource "a_a" "r" { text = file("data.txt") }
variable "v" { default = "" }
module "m" { source = "./m" }
`
	base := files{"main.tf": main, "data.txt": "x", "m/main.tf": `output "o" { value = "1.9.0" }`, "n/main.tf": ""}
	edited := func(old, text string) files { return files{"main.tf": strings.Replace(main, old, text, 1)} }
	before := snapshot(t, Options{Dir: directory(t, base)}, Tools{})
	for name, c := range map[string]struct {
		edits files
		want  bool
	}{
		"a constraint":         {edited("1.9.0", "~> 2.10"), true},
		"a lock file":          {files{".terraform.lock.hcl": ""}, true},
		"a provider's source":  {edited("acme/b", "other/b"), false},
		"a local module":       {edited("./m", "./n"), false},
		"an argument":          {edited("text", "name"), false},
		"a file that it reads": {files{"data.txt": "y"}, false},
		"a module's value":     {files{"m/main.tf": `output "o" { value = "2.0.0" }`}, false},
		"a new file":           {files{"more.tf": `resource "a_a" "s" {}`}, false},
	} {
		work := maps.Clone(base)
		maps.Copy(work, c.edits)
		same(t, name, snapshot(t, Options{Dir: directory(t, work)}, Tools{}).SameCode(before), c.want)
	}
	// Terragrunt gives its inputs so.
	withInput := snapshot(t, Options{Dir: directory(t, base), Env: map[string]string{"TF_VAR_v": "x"}}, Tools{})
	same(t, "a variable in the environment", withInput.SameCode(before), false)
}
