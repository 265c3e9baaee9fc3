package example

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/crypto/ssh"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

var schema = &tfjson.ProviderSchema{ResourceSchemas: map[string]*tfjson.Schema{"acme_disk": {Block: &tfjson.SchemaBlock{
	Attributes: map[string]*tfjson.SchemaAttribute{
		"name": {AttributeType: cty.String}, "size": {AttributeType: cty.Number}, "fast": {AttributeType: cty.Bool},
		"zones": {AttributeType: cty.Set(cty.String)}, "limits": {AttributeType: cty.Map(cty.Number)},
		"owner": {AttributeNestedType: &tfjson.SchemaNestedAttributeType{Attributes: map[string]*tfjson.SchemaAttribute{
			"uid": {AttributeType: cty.Number, Required: true}, "note": {AttributeType: cty.String, Optional: true},
		}}},
	},
	NestedBlocks: map[string]*tfjson.SchemaBlockType{"rule": {Block: &tfjson.SchemaBlock{
		Attributes: map[string]*tfjson.SchemaAttribute{"port": {AttributeType: cty.Number}},
	}}},
}}}}

// rewritten has an example with a file named there.txt beside it, and a value for the variable named given.
func rewritten(t *testing.T, text string) Copy {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{"main.tf": text, "there.txt": ""} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c, err := Rewrite(Options{Dir: dir, Provider: "acme", Schema: schema, Given: func(name string) bool { return name == "given" }})
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range c.Files {
		if _, diags := tflang.Parse(content, name); tflang.IsConfigFile(name) && diags.HasErrors() {
			t.Fatalf("%v in:\n%s", diags, content)
		}
	}
	return c
}

func squeezed(text []byte) string { return strings.Join(strings.Fields(string(text)), " ") }

func acmeDisk(body string) string { return "resource \"acme_disk\" \"d\" {\n" + body + "\n}\n" }

func TestStandInsFitTheirPlace(t *testing.T) {
	for written, want := range map[string]string{
		`name = var.label`:                          `name = "stand-in-label"`,
		`name = "a-${local.suffix}"`:                `name = "a-${"stand-in-suffix"}"`,
		`size = var.size * var.factor`:              `size = 1 * 1`,
		`fast = module.plan.fast`:                   `fast = true`,
		`zones = var.zones`:                         `zones = ["stand-in-zones"]`,
		`zones = [other_zone.a.id, acme_zone.b.id]`: `zones = ["stand-in-a-id", "stand-in-b-id"]`,
		`zones = other_zone.a[*].id`:                `zones = ["stand-in-a"]`,
		`name = other_zone.a[count.index].ids[0]`:   `name = "stand-in-a"`,
		`name = ["a", "b"][var.n]`:                  `name = ["a", "b"][1]`,
		`name = join(",", data.other_zones.z.all)`:  `name = join(",", ["stand-in-other-zones-z-all"])`,
		`name = provider::other::parse("a").region`: `name = "stand-in-parse"`,
		`limits = var.limits`:                       `limits = { "stand-in" = 1 }`,
		`limits = { cpu = var.cpu }`:                `limits = { cpu = 1 }`,
		`owner = var.owner`:                         `owner = { "uid" = 1 }`,
		`owner = { uid = var.uid }`:                 `owner = { uid = 1 }`,
		`rule { port = var.p }`:                     `rule { port = 1 }`,
		`count = var.enabled ? var.n : 0`:           `count = true ? 1 : 0`,
		`for_each = toset(var.users)`:               `for_each = toset(["stand-in-users"])`,
		`zones = [for my_z in var.all : my_z.name]`: `zones = [for my_z in ["stand-in-all"] : my_z.name]`,
		`callback_url = var.domain`:                 `callback_url = "https://stand-in-domain.invalid"`,
		`name = var.domain`:                         `name = "stand-in-domain.invalid"`,
		`certificate_arn = var.x`:                   `certificate_arn = "arn:aws:iam::123456789012:role/stand-in-x"`,
		`name = file("${path.module}/gone.txt")`:    `name = file("tfbisect_stand_in_0")`,
		`depends_on = [other_zone.a, acme_disk.d]`:  `depends_on = [acme_disk.d]`,

		"dynamic \"rule\" {\nfor_each = var.rules\ncontent { port = var.p }\n}": `dynamic "rule" { for_each = { "stand-in" = "stand-in-rules" } content { port = 1 } }`,
		"name = <<EOT\r\n${var.a}\r\nEOT\r":                                     `name = <<EOT ${"stand-in-a"} EOT`,
	} {
		c := rewritten(t, acmeDisk(written)+`resource "other_zone" "a" {}`)
		if got := squeezed(c.Files["main.tf"]); got != squeezed([]byte(acmeDisk(want))) {
			t.Errorf("%s: got %s", written, got)
		}
	}
}

func TestAWholeExampleIsLeftAlone(t *testing.T) {
	c := rewritten(t, `
		terraform {
		  required_providers {
		    acme = { source = "corp/acme" }
		    alias = { source = "fork/acme" }
		  }
		}
		variable "given" {}
		variable "size" { default = 1 }
		locals { to = file("there.txt") }
		resource "terraform_data" "a" { input = try(file("gone"), local.to) }
		resource "other_name" "b" { provider = alias.west }
		check "c" {
		  data "acme_zone" "z" {}
		  assert { condition = data.acme_zone.z.up }
		}`+"\n"+acmeDisk("size = var.size\nname = var.given\nlifecycle { ignore_changes = [node_pool.size] }\n"+
		"dynamic \"my_rule\" {\nfor_each = []\ncontent { port = my_rule.value }\n}"))
	if c.Changed() || c.Incomplete || strings.Join(c.Blocks, " ") != "other_name.b acme_disk.d" {
		t.Errorf("got %+v", c)
	}
}

func TestOtherProvidersAreLeftOutAndLinesKeepTheirNumbers(t *testing.T) {
	const text = `terraform {
  required_providers {
    other = {
      source = "corp/other"
    }
  }
}
provider "other" {}
resource "other_vm" "v" {}
data "acme_zone" "z" { provider = other }
import {
  to = other_vm.v
  id = "v"
}
check "up" {
  data "other_ping" "p" {}
}
resource "acme_disk" "d" {
  name = other_vm.v.name
}
`
	c := rewritten(t, text)
	const want = `terraform { required_providers { } } resource "acme_disk" "d" { name = "stand-in-v-name" }`
	if got := squeezed(c.Files["main.tf"]); got != want || c.Incomplete {
		t.Errorf("got %s, incomplete: %v", got, c.Incomplete)
	}
	if diff := cmp.Diff([]string{"check.up", "data.acme_zone.z", "import", "other_vm.v", "provider.other"}, c.LeftOut); diff != "" {
		t.Error(diff)
	}
	if line := strings.Split(string(c.Files["main.tf"]), "\n")[18]; !strings.Contains(line, "name =") {
		t.Errorf("line 19 is %q", line)
	}
	if !c.TakesStandIn("main.tf", 19) || c.TakesStandIn("main.tf", 18) || !c.QuotesStandIn("no stand-in-v-name") {
		t.Errorf("the stand-in is not known again in %+v", c)
	}
}

func TestVariablesKeepTheirTypesAndTheUsersValues(t *testing.T) {
	c := rewritten(t, "variable \"shape\" { type = object({ size = number, note = optional(string) }) }\n"+
		"variable \"loose\" {}\n"+acmeDisk("size = var.shape.size\nname = var.given\nzones = var.loose"))
	got := map[string]string{}
	for name, text := range c.Files {
		got[name] = squeezed(text)
	}
	if diff := cmp.Diff(map[string]string{
		variablesFile: `variable "given" { }`,
		defaultsFile:  `variable "loose" { default = "stand-in-loose" } variable "shape" { default = { "size" = 1 } }`,
		"main.tf": `variable "shape" { type = object({ size = number, note = optional(string) }) } variable "loose" {} ` +
			`resource "acme_disk" "d" { size = var.shape.size name = var.given zones = ["stand-in-loose"] }`,
	}, got); diff != "" {
		t.Error(diff)
	}
	if !c.Incomplete || strings.Join(c.StandIns, " ") != "var.loose var.shape" {
		t.Errorf("got %+v", c)
	}
}

func TestMadeUpKeysGoTogether(t *testing.T) {
	named := func(names ...string) []byte { return []byte(textNamed(names)) }
	if _, err := tls.X509KeyPair(named("example.pem", "content"), named("id_rsa", "ca_private_key_pem")); err != nil {
		t.Error(err)
	}
	request, _ := pem.Decode(named("cert_request.pem"))
	if _, err := x509.ParseCertificateRequest(request.Bytes); err != nil {
		t.Error(err)
	}
	if _, _, _, _, err := ssh.ParseAuthorizedKey(named("id_rsa.pub", "key")); err != nil {
		t.Error(err)
	}
}
