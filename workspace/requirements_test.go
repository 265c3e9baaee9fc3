package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"testing"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// withVPC installs module.vpc, which calls a module of its own package, as terraform get would.
var withVPC = Tools{GetModules: func(_ context.Context, dir string) error {
	for name, text := range map[string]string{
		"modules.json":    `{"Modules":[{"Key":"vpc","Source":"registry.terraform.io/a/vpc/b","Dir":".terraform/modules/vpc"}]}`,
		"vpc/main.tf":     "module \"sub\" { source = \"./sub\" }\nterraform { required_version = \"< 9\" }",
		"vpc/sub/main.tf": "resource \"sky_net\" \"n\" {}\nprovider \"sky\" { version = \"< 3\" }",
	} {
		if err := disk.WritePrivate(filepath.Join(modulesDir(dir), name), []byte(text)); err != nil {
			return err
		}
	}
	return nil
}}

func TestRequirementsAndQualify(t *testing.T) {
	top := directory(t, files{
		"root/main.tf": `terraform {
			  required_version = ">= 1.0"
			  required_providers {
			    sky = { version = "0.1.0" }
			  }
			}
			module "a" { source = "../modules/app" }
			module "b" { source = "../modules/app" }
			module "vpc" { source = "a/vpc/b" }
			resource "sky_vm" "both" {}`,
		"root/override.tf":        "terraform {\nrequired_providers {\ncloud = { source = \"hashicorp/sky\" }\nsky = {\nversion = \">= 1.2\"\n}\n}\n}",
		"modules/app/main.tf":     "resource \"sky_vm\" \"both\" {}\ndata \"sky_vm\" \"d\" {}",
		"modules/app/versions.tf": "terraform {\nrequired_providers {\nsky = \"~> 1.4\"\n}\n}",
	})
	s := snapshot(t, Options{Dir: filepath.Join(top, "root")}, withVPC)
	same(t, "provider", fmt.Sprint(s.Requirements(tfaddr.MustParseProviderSource("hashicorp/sky"))),
		"[{override.tf 3  } {override.tf 5  >= 1.2} {../modules/app/versions.tf 3  ~> 1.4} {main.tf 2 module.vpc.module.sub < 3}]")
	same(t, "Terraform", fmt.Sprint(s.Requirements(tfaddr.Provider{})), "[{main.tf 2  >= 1.0} {main.tf 2 module.vpc < 9}]")
	same(t, "unused", len(s.Requirements(tfaddr.MustParseProviderSource("a/b"))), 0)

	for _, c := range []struct{ address, file, want string }{
		{"sky_vm.both", "main.tf", "[sky_vm.both]"},
		{"sky_vm.both", "", "[sky_vm.both]"},
		{"sky_vm.both", "../modules/app/main.tf", "[module.a.sky_vm.both module.b.sky_vm.both]"},
		{"sky_vm.both", `..\modules\app\main.tf`, "[module.a.sky_vm.both module.b.sky_vm.both]"},
		{"data.sky_vm.d[0]", "", "[module.a.data.sky_vm.d[0] module.b.data.sky_vm.d[0]]"},
		{"sky_net.n", ".terraform/modules/vpc/sub/main.tf", "[module.vpc.module.sub.sky_net.n]"},
		{"module.a.sky_vm.both", "../modules/app/main.tf", "[module.a.sky_vm.both]"},
		{"sky_vm.unknown", "../modules/app/main.tf", "[sky_vm.unknown]"},
		{"", "", "[]"},
	} {
		same(t, c.address+" in "+c.file, fmt.Sprint(s.Qualify(c.address, c.file)), c.want)
	}
}

func TestQualifyTakesTheFileThatTerraformPrints(t *testing.T) {
	testbed.NeedTerraform(t)
	top := directory(t, files{
		"root/main.tf":     "module \"m\" { source = \"../link\" }\nresource \"terraform_data\" \"c\" {}",
		"link":             "-> real/app",
		"real/app/main.tf": `resource "terraform_data" "c" { wrong = 1 }`,
	})
	s := snapshot(t, Options{Dir: filepath.Join(top, "root")}, Tools{})
	_, err := terraform(t.Context(), open(t, s).Dir, "plan", "-no-color")
	m := regexp.MustCompile(`on (\S+) line 1`).FindStringSubmatch(fmt.Sprint(err))
	if m == nil {
		t.Fatal(err)
	}
	same(t, m[1], s.Qualify("terraform_data.c", m[1]), []string{"module.m.terraform_data.c"})
}
