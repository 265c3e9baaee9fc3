package minimize

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

func padded() string {
	src := `terraform {
  required_version = ">= 1"
  backend "s3" {}
  required_providers {
    cloud = {
      source  = "hashicorp/cloud"
      version = "~> 4.0"
    }
    other = { source = "acme/other" }
  }
}
provider "other" { region = "x" }
provider "cloud" {
  project  = "demo" # ours
  endpoint = "http://127.0.0.1:1/"
  version  = "4.0.0"
}
variable "group" {
  type    = string
  default = ""
}
locals {
  prefix = "demo"
  name   = "${local.prefix}-cluster"
}
// The cluster.
resource "cloud_cluster" "demo" {
  name    = local.name
  network = cloud_thing.pad3.id

  labels = { a = "b" }

  groups {
    /* why */
    group = var.group
    extra = 1
  }
  dynamic "pool" {
    for_each = [1, 2]
    content { size = pool.value }
  }
  depends_on = [cloud_thing.pad1, other_thing.x]
}
resource "other_thing" "x" {}
resource "cloud_thing" "pad0" {}
`
	for i := 1; i < 15; i++ {
		src += fmt.Sprintf("variable \"v%d\" {\n default = %[1]d\n}\nresource \"cloud_thing\" \"pad%[1]d\" {\n size = var.v%[1]d\n after = cloud_thing.pad%d.id\n}\n"+
			"output \"o%[1]d\" {\n value = cloud_thing.pad%[1]d.id\n}\n", i, i-1)
	}
	return src
}

func clusterFails(f files) bool {
	return f.has(`"cloud_cluster" "demo" { name =`, "groups { group =") && (f.has(`group = ""`) || f.has(`default = ""`))
}

func TestPaddedConfiguration(t *testing.T) {
	const want = `terraform {
  required_providers {
    cloud = { source = "hashicorp/cloud", version = "4.11.0" }
  }
}

provider "cloud" {
  project  = "demo"
  endpoint = "http://127.0.0.1:1/"
}

resource "cloud_cluster" "demo" {
  name = "demo-cluster"

  groups {
    group = ""
  }
}
`
	for name, c := range map[string]struct {
		src       string
		addresses []string
		jobs      int
	}{
		"named":        {padded(), []string{"cloud_cluster.demo"}, 1},
		"unnamed":      {padded(), nil, 1},
		"misnamed":     {padded(), []string{"cloud_thing.gone"}, 1},
		"side by side": {padded(), []string{"cloud_cluster.demo", "other_thing.x"}, 4},
		"BOM and CRLF": {"\ufeff" + strings.ReplaceAll(padded(), "\n", "\r\n"), []string{"cloud_cluster.demo"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			in := setUp(t, t.TempDir(), files{"main.tf": c.src, "README.md": "hi", "unused/x.tf": "", ".git/HEAD": ""}, clusterFails, c.addresses...)
			in.Jobs = c.jobs
			e, f := reduced(t, in)
			if diff := cmp.Diff(files{"main.tf": want}, f); diff != "" {
				t.Error(diff)
			}
			t.Log(e.Attempts, "attempts")
			if e.LinesBefore < 150 || e.LinesAfter != 15 || e.Attempts > 60 || e.Cut || e.Root != "." || len(e.Review) > 0 {
				t.Errorf("%+v", e)
			}
		})
	}
}

func TestModulesAndState(t *testing.T) {
	in := setUp(t, t.TempDir(), files{
		"live/prod/main.tf": `
module "a" {
  source = "../../modules/m"
  size   = 3
  note   = cloud_thing.root.id
}
module "b" { source = "../../modules/n" }
resource "cloud_thing" "root" {}
output "id" { value = module.a.id }`,
		"modules/n/main.tf": `resource "cloud_thing" "n" {}`,
		"modules/m/main.tf": `
terraform {
  required_providers {
    cloud = { source = "hashicorp/cloud", version = "< 2" }
  }
}
variable "size" { type = number }
variable "note" {}
resource "cloud_thing" "bad" {
  size = var.size
  note = var.note
  text = file("${path.module}/text.txt")
}
moved {
  from = cloud_thing.old
  to   = cloud_thing.bad
}
output "id" { value = cloud_thing.bad.id }`,
		"modules/m/text.txt": "needed", "modules/m/other.txt": "spare",
		"live/prod/terraform.tfstate.d/w/terraform.tfstate": stateOf(stored("", "root", ""), stored("", "orphan", ""),
			stored("module.a", "old", `"cloud_thing.root"`), stored("module.b", "n", "")),
	}, needs(`"bad" { size =`, "= 3", `/text.txt")`, "needed", "id-old"), "module.a.cloud_thing.bad")
	in.Dir, in.Workspace = filepath.Join(in.Root, "live/prod"), "w"
	in.State = filepath.Join(in.Dir, "terraform.tfstate.d/w/terraform.tfstate")
	e, f := reduced(t, in)
	expect(t, f, []string{"moved", "12345678901234567890", `version = "4.11.0"`, `"bad" { size = 3`},
		[]string{"< 2", "variable", "output \"", "spare", "modules/n", "cloud_thing.root", "id-root", "orphan", "id-n"})
	want := []string{"live/prod/terraform.tfstate.d/w/terraform.tfstate: state, with the attributes of the resources that are left", "modules/m/text.txt: copied as it is"}
	if e.Root != filepath.FromSlash("live/prod") || !slices.Equal(e.Review, want) {
		t.Errorf("%+v", e)
	}
}

func TestFailureOfAResourceOnlyInState(t *testing.T) {
	_, f := reduced(t, setUp(t, t.TempDir(), files{
		"main.tf":           "provider \"cloud\" { region = \"here\" }\nresource \"cloud_thing\" \"a\" {}",
		"terraform.tfstate": stateOf(stored("", "a", ""), stored("", "orphan", "")),
	}, needs("id-orphan"), "cloud_thing.orphan"))
	expect(t, f, []string{"here", "id-orphan"}, []string{"id-a", `resource "`})
}

func TestFetchedModuleBecomesLocal(t *testing.T) {
	call := "module \"m\" {\n source = \"acme/m/cloud\"\n version = \"1.0.0\"\n}"
	e, f := reduced(t, setUp(t, t.TempDir(), files{
		"main.tf":                         call,
		".terraform/modules/modules.json": `{"Modules":[{"Key":"","Dir":"."},{"Key":"m","Dir":".terraform/modules/m"}]}`,
		".terraform/modules/m/main.tf":    "resource \"cloud_thing\" \"bad\" {}\nresource \"cloud_thing\" \"spare\" {}",
		".terraform/modules/m/README.md":  "",
	}, needs(`"bad"`), "module.m.cloud_thing.bad"))
	expect(t, f, []string{`source = "./fetched/m"`, "fetched/m/main.tf"}, []string{".terraform", "1.0.0", "spare", "README", "modules.json"})
	if want := []string{"fetched/m/main.tf: code from a downloaded module"}; !slices.Equal(e.Review, want) {
		t.Error(e.Review)
	}
	if _, err := Reduce(t.Context(), setUp(t, t.TempDir(), files{"main.tf": call}, needs())); err == nil || !strings.Contains(err.Error(), "not been fetched") {
		t.Error(err)
	}
}

func TestJSON(t *testing.T) {
	_, f := reduced(t, setUp(t, t.TempDir(), files{"main.tf.json": `{
"//": "remark",
"terraform": {"backend": {"s3": {}}, "required_providers": {"cloud": {"source": "hashicorp/cloud", "version": "1.0.0"}}},
"provider": {"cloud": [{"alias": "east", "region": "e1"}, {"alias": "west", "region": "w1"}]},
"variable": {"size": {}, "spare": {"default": 1}},
"locals": {"a": "${var.size}", "b": "idle"},
"resource": {"cloud_thing": {"bad": {"provider": "cloud.east", "size": "${local.a}", "depends_on": ["cloud_thing.first"]}}},
"resource": {"cloud_thing": {"first": {}, "other": {"provider": "cloud.west"}}}}`,
		"terraform.tfvars.json": `{"size": 77}`,
	}, needs(`"bad"`)))
	expect(t, f, []string{"e1", `"default": 77`, `"a": "${var.size}"`, `"first": {}`, "4.11.0"}, []string{"remark", "s3", "1.0.0", "w1", "spare", "idle", "other"})
}

func TestTofuFiles(t *testing.T) {
	given := files{"main.tf": `resource "cloud_thing" "plain" {}`, "main.tofu": `resource "cloud_thing" "tofu" {}`}
	in := setUp(t, t.TempDir(), given, needs("resource"))
	_, f := reduced(t, in)
	expect(t, f, []string{"plain"}, []string{"tofu"})

	in = setUp(t, t.TempDir(), given, needs("resource"))
	in.Tofu, in.CoreVersion = true, "1.11.0-rc1"
	in.Subject, in.Pins = tfaddr.Provider{}, map[tfaddr.Provider]string{tfaddr.MustParseProviderSource("registry.opentofu.org/hashicorp/cloud"): "2.0.0"}
	_, f = reduced(t, in)
	expect(t, f, []string{"main.tofu", `required_version = "1.11.0"`, `{ source = "hashicorp/cloud", version = "2.0.0" }`}, []string{"plain", "main.tf"})
}

func TestExpressionsShrink(t *testing.T) {
	_, f := reduced(t, setUp(t, t.TempDir(), files{"main.tf": `
variable "odd" { default = { "for" = "a\"$${b}", "x" = "$" } }
locals {
  sum  = cloud_thing.a.n + 1
  doc  = <<-EOT
    # kept

    ${var.odd.x}{z}
  EOT
}
resource "cloud_thing" "a" { count = 2 }
resource "cloud_thing" "bad" {
  manifest = jsonencode({
    spare = [1, 2]
    spec = { list = ["one", null, "three"], more = 1 }
  })
  n    = local.sum * 2
  odd  = var.odd["for"]
  text = local.doc
}`}, needs("null", " * 2", "+ 1", "odd =", `"a\"$${b}"`, "text = ", "# kept"), "cloud_thing.bad"))
	expect(t, f, []string{"{ list = [null] }", `text = "# kept\n\n$${z}\n"`, "(cloud_thing.a.n + 1) * 2", `odd = "a\"$${b}"`}, []string{"spare", `"one"`, "three", "more", "locals", "variable"})
}

func TestCutKeepsTheBestSoFar(t *testing.T) {
	for _, stopAt := range []int{1, 2, 6} {
		ctx, cancel := context.WithCancel(t.Context())
		in := setUp(t, t.TempDir(), files{"main.tf": padded()}, clusterFails, "cloud_cluster.demo")
		try, n := in.Try, 0
		in.Try = func(ctx context.Context, dir string, varFiles []string) (bool, error) {
			if n++; n == stopAt {
				cancel()
				return false, ctx.Err()
			}
			return try(ctx, dir, varFiles)
		}
		e, f := reducedUntil(ctx, t, in)
		if !e.Cut || e.Attempts != stopAt || !clusterFails(f) || f.has("pad14") != (stopAt == 1) {
			t.Errorf("%+v\n%s", e, f.all())
		}
		cancel()
	}
}

func TestFaults(t *testing.T) {
	in := setUp(t, t.TempDir(), files{"main.tf": padded()}, needs("never"))
	if _, err := Reduce(t.Context(), in); err == nil || !strings.Contains(err.Error(), "no longer fails") {
		t.Error(err)
	}
	fault := errors.New("disk full")
	in.Try = func(context.Context, string, []string) (bool, error) { return true, fault }
	if _, err := Reduce(t.Context(), in); !errors.Is(err, fault) {
		t.Error(err)
	}
	for want, given := range map[string]files{
		"main.tf:1":          {"main.tf": "resource {{"},
		"must have 2 labels": {"main.tf": "resource {}"},
		"terraform.tfvars:1": {"terraform.tfvars": "password = hunter2"},
		"encrypted":          {"terraform.tfstate": `{"encrypted_data":"x"}`},
	} {
		_, err := Reduce(t.Context(), setUp(t, t.TempDir(), given, needs()))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestOutMustBeEmpty(t *testing.T) {
	in := setUp(t, t.TempDir(), files{"main.tf": `resource "cloud_thing" "mine" {}`}, needs("mine"))
	e, _ := reduced(t, in)
	if err := errors.Join(CheckOut(t.TempDir()), CheckOut(filepath.Join(t.TempDir(), "new"))); err != nil {
		t.Error(err)
	}
	file := filepath.Join(in.Root, "main.tf")
	if CheckOut(in.Root) == nil || CheckOut(file) == nil || e.Write(in.Root) == nil {
		t.Error("accepted a place that is taken")
	}
	if src, _ := os.ReadFile(file); string(src) != `resource "cloud_thing" "mine" {}` {
		t.Errorf("overwrote the file with %q", src)
	}
}
