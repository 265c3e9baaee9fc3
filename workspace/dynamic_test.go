package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	tfaddr "github.com/hashicorp/terraform-registry-address"
)

func requiring(entry string) string {
	return "terraform {\n  required_providers {\n    sky = { " + entry + " }\n  }\n}\n"
}

func TestProviderVersionFromLocalsAndVariables(t *testing.T) {
	const values = `locals {
  plain = "~> 1.4"
  again = local.plain
  by_name = {
    other = "9.0.0"
    sky   = "1.5.0"
  }
  minor = "6"
  built = format("1.%s.0", local.minor)
}
variable "given" { const = true }
variable "owner" {
  const   = true
  default = "acme"
}`
	for expr, want := range map[string]string{
		`local.plain`:           "values.tf 2  ~> 1.4",
		`"${local.again}"`:      "values.tf 2  ~> 1.4",
		`local.by_name.sky`:     "values.tf 6  1.5.0",
		`local.by_name["sky"]`:  "values.tf 6  1.5.0",
		`">= 1.${local.minor}"`: "main.tf 3  >= 1.6",
		`local.built`:           "main.tf 3  1.6.0",
		`var.given`:             "main.tf 3  1.7.0",
		`"1.8.0"`:               "main.tf 3  1.8.0",
		`"${local.plain}, < 9"`: "main.tf 3  ~> 1.4, < 9",
	} {
		text := requiring(`source = "${var.owner}/sky", version = ` + expr)
		dir := directory(t, files{"main.tf": text, "values.tf": values})
		s := snapshot(t, Options{Dir: dir, Vars: []Var{{Assignment: "given=1.7.0"}}}, Tools{})
		same(t, expr, fmt.Sprint(s.Requirements(tfaddr.MustParseProviderSource("acme/sky"))), "[{"+want+"}]")
		same(t, expr, fmt.Sprint(len(s.Providers), " ", s.Providers[0].Addr.ForDisplay()), "1 acme/sky")
		copied, err := os.ReadFile(filepath.Join(s.layout.under(s.top).Dir, "main.tf"))
		same(t, "the copy", fmt.Sprint(string(copied), err), fmt.Sprint(text, nil))
	}
}

func TestEachCallEvaluatesItsOwnProviders(t *testing.T) {
	call := func(name, owner string) string {
		return fmt.Sprintf("module %q {\n  source = \"./app\"\n  owner = %q\n}\n", name, owner)
	}
	dir := directory(t, files{
		"main.tf": call("a", "one") + call("b", "two") + call("c", "two"),
		"app/main.tf.json": `{"terraform": {"required_providers": {"sky": {"source": "${var.owner}/sky", "version": "${local.v}"}}},
			"variable": {"owner": {"const": true}}, "resource": {"sky_vm": {"it": {}}},
			"locals": {"v": "1.2.0"}}`,
	})
	s := snapshot(t, Options{Dir: dir}, Tools{})
	for module, want := range map[string]string{"a": "one/sky", "b": "two/sky", "c": "two/sky"} {
		p, _ := s.ProviderOf("module." + module + ".sky_vm.it")
		same(t, module, p.ForDisplay(), want)
		same(t, module, fmt.Sprint(s.Requirements(p)), "[{app/main.tf.json 3  1.2.0}]")
	}
}

func TestProviderVersionThatCannotBeEvaluated(t *testing.T) {
	for name, c := range map[string]struct {
		local, want string
		tofu        bool
	}{
		"a resource":    {local: "sky_vm.it.id", want: "main.tf:3"},
		"a cycle":       {local: "local.v", want: "cannot work out this source or version"},
		"null":          {local: "null", want: "cannot work out this source or version"},
		"no constraint": {local: `"newest"`, want: "main.tf:6"},
		"OpenTofu":      {local: `"1.0.0"`, want: "this is not a version constraint", tofu: true},
	} {
		dir := directory(t, files{"main.tf": requiring("version = local.v") + "locals { v = " + c.local + " }"})
		if _, err := Load(Options{Dir: dir, Tofu: c.tofu}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
