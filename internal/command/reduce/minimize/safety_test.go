package minimize

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The oracle is content with the bare resource, so only the guards keep the rest.
func TestNoAttemptAimsAProviderElsewhere(t *testing.T) {
	given := files{
		"main.tf": `
variable "regions" { default = ["east-1", "east-2"] }
resource "cloud_thing" "cluster" { zone = "z9" }
module "login" {
  source = "./login"
  role   = "reader"
}
provider "cloud" { profile = "sandbox" }
provider "cloud" {
  alias    = "east"
  region   = var.regions[0]
  endpoint = cloud_thing.cluster.url
  role     = module.login.role
  config   = "conf/kube.yaml"
  assume { id = "a1" }
}
provider "cloud" { alias = "idle" }
provider "other" { alias = "x" }
module "m" {
  source    = "./m"
  providers = { cloud = cloud.east, other = other.x }
}
resource "cloud_thing" "direct" { provider = cloud.east }`,
		"login/main.tf":     "variable \"role\" { default = \"admin\" }\noutput \"role\" { value = var.role }",
		"m/main.tf":         "resource \"cloud_thing\" \"bad\" {}\nresource \"other_thing\" \"spare\" {}",
		"conf/kube.yaml":    "ca: ca.pem",
		"ca.pem":            "certificate",
		"terraform.tfstate": stateOf(stored("", "cluster", "")),
	}
	guarded := []string{`["east-1", "east-2"]`, "z9", `role = "reader"`, "sandbox", "id-cluster", "ca: ca.pem", "certificate",
		`alias = "east" region = var.regions[0] endpoint = cloud_thing.cluster.url role = module.login.role config = "conf/kube.yaml" assume { id = "a1" }`}
	for _, addresses := range [][]string{nil, {"module.m.cloud_thing.bad"}} {
		_, f := reduced(t, setUp(t, t.TempDir(), given, func(f files) bool {
			if f.has(`"bad"`) {
				expect(t, f, append(guarded, "cloud = cloud.east"), nil)
			}
			if f.has(`"direct"`) {
				expect(t, f, append(guarded, "provider = cloud.east"), nil)
			}
			return f.has(`"bad"`)
		}, addresses...))
		expect(t, f, guarded, []string{"idle", "other", "direct"})
	}
}

func TestProgramsRunUnchangedOrNotAtAll(t *testing.T) {
	guarded := []string{`program = ["sh", "run.sh", local.mode] query = { dry = "yes" } depends_on = [cloud_thing.first]`, `mode = "--dry-run"`, "echo"}
	_, f := reduced(t, setUp(t, t.TempDir(), files{"run.sh": "echo", "main.tf": `
locals { mode = "--dry-run" }
resource "cloud_thing" "first" {}
data "external" "bad" {
  program    = ["sh", "run.sh", local.mode]
  query      = { dry = "yes" }
  depends_on = [cloud_thing.first]
}
data "external" "spare" { program = ["true"] }`}, func(f files) bool {
		if f.has(`"bad"`) {
			expect(t, f, guarded, nil)
		}
		return f.has(`"bad"`)
	}))
	expect(t, f, guarded, []string{"spare"})
}

func TestVariableValues(t *testing.T) {
	for name, v := range map[string]string{"env": "from-env", "list": `["l1"]`, "shadowed": "loses", "api_token": "s3cret-env"} {
		t.Setenv("TF_VAR_"+name, v)
	}
	names := []string{"env", "list", "shadowed", "auto", "extra", "api_token", "hidden", "nested", "known", "password", "no_password"}
	in := setUp(t, t.TempDir(), files{
		"main.tf": `
variable "env" {}
variable "list" { type = list(string) }
variable "shadowed" {}
variable "auto" { default = "loses" }
variable "extra" {}
variable "api_token" {}
variable "hidden" { sensitive = true }
variable "nested" {}
variable "known" {}
variable "password" { default = "s3cret-default" }
variable "no_password" { default = "" }
variable "unused_token" { default = "s3cret-unused" }
module "m" { source = "./m" }
provider "cloud" {
  all = [var.` + strings.Join(names, ", var.") + `]
}`,
		"m/main.tf":        "variable \"password\" { default = \"s3cret-child\" }\nresource \"cloud_thing\" \"bad\" { x = var.password }",
		"terraform.tfvars": "shadowed = \"wins\"\nauto = \"loses\"\nhidden = \"s3cret-hidden\"\nnested = { db = { password = \"s3cret-nested\" } }\nknown = \"x-s3cret-known\"",
		"b.auto.tfvars":    "auto = \"from-auto\"\nextra = \"loses\"",
		"prod.vars":        `extra = "from-file"`,
	}, needs("x = var.password"), "module.m.cloud_thing.bad")
	in.VarFiles = []string{filepath.Join(in.Root, "prod.vars")}
	in.Masker.Add("s3cret-known")
	holdsSecrets := func(varFiles []string) {
		src, err := os.ReadFile(varFiles[0])
		if err != nil {
			t.Error(err)
		}
		expect(t, files{"": string(src)}, []string{"s3cret-env", "s3cret-hidden", "s3cret-nested", "s3cret-known", "s3cret-default", "s3cret-child"}, nil)
	}
	try := in.Try
	in.Try = func(ctx context.Context, dir string, varFiles []string) (bool, error) {
		holdsSecrets(varFiles)
		return try(ctx, dir, varFiles)
	}
	e, f := reduced(t, in)
	holdsSecrets(e.VarFiles)
	expect(t, f, []string{"from-env", `default = ["l1"]`, `shadowed = "wins"`, "from-auto", "from-file", `default = ""`, "password = var.m_password"}, []string{"s3cret", "loses"})
	if diff := cmp.Diff([]string{"api_token", "hidden", "known", "m_password", "nested", "password"}, e.Withheld); diff != "" {
		t.Error(diff)
	}
}
