package issue

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

func init() { _ = flag.Set("rapid.seed", "1") }

const (
	disk  = "resource \"acme_disk\" \"d\" {\n  size = 1\n\n  # in GB\n  zone = \"a\"\n}\n"
	large = "resource \"acme_disk\" \"d\" {\n  size = 2\n}\n"
	oops  = "╷\n│ Error: Invalid size\n│\n│   with acme_disk.d,\n" +
		"│   on main.tf line 1, in resource \"acme_disk\" \"d\":\n" +
		"│    1: resource \"acme_disk\" \"d\" {\n│\n│ It is too small.\n╵\n"
)

func fence(info, text string) string { return "```" + info + "\n" + text + "```\n\n" }

func prefixed(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+prefix) + "\n"
}

func crash(function, call string) string {
	return "panic: boom\n\ngoroutine 1 [running]:\nmain." + function + "(0x1)\n\tacme/disk.go:7 +0x1\n" +
		"example.com/tfplugin5._Provider_" + call + "_Handler(0x1)\n\tgrpc.pb.go:9 +0x1\n"
}

func mustRead(t *testing.T, text string) *Issue {
	t.Helper()
	is, err := Read(text)
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, text)
	}
	return is
}

func squeezed(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestEveryWayOfWritingAnIssueReadsTheSame(t *testing.T) {
	form := func(code, output string) string {
		return "### Terraform Core Version\n\n1.6.2\n\n### Acme Provider Version\n\n2.3\n\n### Expected Behavior\n\n" +
			"Error: a better one\n\n### Configuration\n\n" + code + "\n### Actual Behavior\n\n" + output +
			"\n### Debug Output\n\n_No response_\n\n### Steps to Reproduce\n\n" +
			"1. `terraform init`\n2. `terraform plan`\n"
	}
	hcl, console := fence("hcl", disk), fence("console", oops)
	plan := "  # acme_disk.e will be created\n  + resource \"acme_disk\" \"e\" {\n      + size = 1\n    }\n\n" +
		"  # acme_disk.f has moved to acme_disk.g\n    resource \"acme_disk\" \"g\" {\n        size = 1\n    }\n"
	for name, text := range map[string]string{
		"a form":         form(hcl, console),
		"from Windows":   "\ufeff" + strings.ReplaceAll(form(hcl, console), "\n", "\r\n"),
		"from gh":        "title:\tError: Invalid\nstate:\tOPEN\nauthor:\tx\nlabels:\t\n--\n" + form(hcl, console),
		"on a terminal":  prefixed("\x1b[38;5;252m  \x1b[0m", form(prefixed("  ", disk), prefixed("  ", oops))),
		"from a browser": strings.ReplaceAll(strings.ReplaceAll(form(disk, oops), "### ", ""), "  ", "\u00a0 "),
		"unlabelled":     form(fence("", disk), fence("", oops)),
		"tildes":         form("~~~~\n"+disk+"~~~~\n", console),
		"quoted":         form(prefixed("> ", hcl), prefixed("> ", console)),
		"in a list":      form("1. Write:\n"+prefixed("   ", hcl), console),
		"indented":       form(prefixed("    ", disk), console),
		"folded":         form("<details><summary>Code</summary>\n"+hcl+"</details>\n", console),
		"bold":           form("**"+strings.TrimSpace(disk)+"**\n", console),
		"badly closed":   form("```hcl\n"+strings.TrimSpace(disk)+"```\n", console),
		"one fence":      form(fence("", "$ cat main.tf\n"+disk+"$ terraform plan\n"+oops), ""),
		"placeholders": form("<!-- For example:\n"+fence("hcl", large)+"Error: yours -->\n"+
			fence("hcl", "# Paste it here\n")+hcl, console),
		"with a plan":   form(hcl, fence("console", plan+oops)),
		"with a state":  form(hcl, fence("", "# acme_disk.d:\n"+large)+console),
		"commented out": form(fence("hcl", disk+"/*\n"+large+"*/\n"), console),
		"with comments": form(hcl, console) + "author:\ty\n--\nOn Terraform 1.9.0:\n" + fence("hcl", large) +
			fence("", crash("other", "ReadResource")),
	} {
		is := mustRead(t, text)
		got := fmt.Sprintf("%s | %v %v %s | %q",
			squeezed(is.Files["main.tf"]), is.Providers, is.CLI, is.Command.Name, is.Missing)
		want := squeezed(disk) + " | [{registry.terraform.io/hashicorp/acme 2.3.0}] {false 1.6.2} plan | []"
		if got != want || is.Failure == nil || is.Failure.Message != "Invalid size: It is too small." {
			t.Errorf("%s:\n got %s\nwant %s\nfailure %+v", name, got, want, is.Failure)
		}
	}
}

func TestTheConfigurationIsPutTogether(t *testing.T) {
	required := func(name string) string {
		return "terraform {\n  required_providers {\n    " + name + " = { source = \"x/" + name + "\" }\n  }\n}\n"
	}
	uses := func(value string) string { return "resource \"acme_disk\" \"d\" { size = " + value + " }\n" }
	for name, c := range map[string]struct{ text, file, want, says string }{
		"before and after": {"Before:\n" + fence("", disk) + "After:\n" + fence("", large), "main.tf", large,
			"that of line 13 was taken, and that of line 3 left out"},
		"the one that works is last": {"This fails:\n" + fence("", large) + "This works:\n" + fence("", disk),
			"main.tf", large,
			"given twice"},
		"a workaround": {fence("", large) + "### Workaround\n\nAdd:\n" + fence("", `resource "a_b" "c" {}`+"\n"),
			"main.tf", large,
			"calls it a workaround"},
		"dots": {fence("", "resource \"acme_disk\" \"d\" {\n  ...\n  size = 2\n}\n"),
			"main.tf", large, "dots at line 3"},
		"a fragment": {fence("", large) + fence("", "lifecycle {\n}\n"), "main.tf", large, "no top-level block"},
		"a backend":  {fence("", "terraform {\n  backend \"s3\" {}\n}\n"+large), "main.tf", large, "backend block"},
		"two requirements": {fence("", required("a")+large) + fence("", required("b")), "main.tf",
			large + `terraform { required_providers { a = { source = "x/a" } b = { source = "x/b" } } }`, ""},
		"a source in the text": {fence("", large) + "+ provider registry.terraform.io/x/acme v1.0.0\n", "main.tf",
			large + required("acme"), "taken to be x/acme"},
		"an override": {fence("", disk) + "`my_override.tf`:\n" + fence("", large), "override.tf", large, ""},
		"a module": {"**main.tf**\n" + fence("", `module "m" { source = "../../lib/disk" }`+"\n") +
			"**disk/main.tf**\n" +
			fence("", large), "main.tf", `module "m" { source = "./disk" }`, "under disk were taken for module.m"},
		"a module in one fence": {fence("", "module \"m\" { source = \"./m\" }\n\n# m/main.tf\n"+large),
			"m/main.tf", large, ""},
		"a name that leads up": {fence("", `module "m" { source = "../m" }`+"\n") +
			"../../m/main.tf\n" + fence("", large),
			"m/main.tf", large, ""},
		"tfvars": {fence("", uses("var.n")) + "prod.tfvars\n" + fence("", "n = 3\nother = 4\n"),
			"terraform.tfvars", "n = 3",
			"n from line 7"},
		"values with no name": {fence("", uses("var.n")) + fence("", "n = 3\n"),
			"terraform.tfvars", "n = 3", "not declared"},
		"a resource's arguments": {fence("", uses("var.n")) + fence("", "n = 3\nsize = 4\n"),
			"terraform.tfvars", "", ""},
		"-var": {fence("", uses("var.n")) + "`terraform plan -var 'n=${x}'`",
			"terraform.tfvars", `n = "$${x}"`, "-var"},
		"an unused variable": {fence("", `variable "v" {}`+"\n"+large),
			"main.tf", `variable "v" { default = null } ` + large, ""},
		"a data file": {fence("", uses(`file("${path.module}/a/p.json")`)) + "p.json:\n" + fence("json", "{}\n"),
			"a/p.json", "{}",
			"a/p.json was taken from line 7"},
		"aws with no block": {fence("", `resource "aws_vpc" "v" { provider = aws.b }`+"\n"), "main.tf",
			`resource "aws_vpc" "v" { provider = aws.b } provider "aws" { alias = "b" ` +
				`skip_credentials_validation = true skip_requesting_account_id = true }`, "a provider block was added"},
		"a login": {fence("", `provider "azurerm" { client_secret = var.s }`+"\n"), "main.tf",
			`provider "azurerm" { features {} }`, "client_secret was left out"},
		"a login that fails": {fence("", `provider "google" { credentials = "{}" }`+"\n") +
			fence("", crash("f", "Configure")),
			"main.tf", `provider "google" { credentials = "{}" }`, ""},
	} {
		is := mustRead(t, c.text)
		if got := squeezed(is.Files[c.file]); got != squeezed(c.want) || len(is.Missing) > 0 {
			t.Errorf("%s: got %s\nwant %s\nmissing %q", name, got, squeezed(c.want), is.Missing)
		}
		if said := strings.Join(is.Notes, "\n"); !strings.Contains(said, c.says) {
			t.Errorf("%s: %q is not in:\n%s", name, c.says, said)
		}
	}
}

func TestAllThatIsMissingIsNamedAtOnce(t *testing.T) {
	is := mustRead(t, fence("hcl", `
variable "declared" {}
variable "defaulted" { default = 1 }
module "vpc" { source = "acme/vpc/aws" }
module "up" { source = "../../private" }
resource "acme_disk" "d" {
  provider = acme_beta.west
  a = [var.declared, var.defaulted, var.undeclared, local.l, data.acme_zone.z.id, acme_pool.p[0].id, module.gone.x]
  b = [for my_item in [] : my_item.id]
  c = [file("/etc/key"), file("../key"), try(file("optional"), ""), each.key, acme_cut.c.id]
  dynamic "net_rule" {
    for_each = []
    content { port = net_rule.value }
  }
  lifecycle { ignore_changes = [node_pool.size] }
}
`)+"../key.pem\n"+fence("", "text\n")+fence("", "resource \"acme_cut\" \"c\" {\n  id = <redacted>\n}\n"))
	want := []string{
		"line 26 (line 27: Invalid expression)", "module.vpc (line 5)", "module.up (line 6)",
		"declare: acme_pool.p, data.acme_zone.z, local.l, module.gone\n", `: "../key", "/etc/key"` + "\n",
	}
	if !slices.EqualFunc(is.Missing, want, func(got, part string) bool { return strings.Contains(got+"\n", part) }) {
		t.Errorf("got %q", is.Missing)
	}
	if !slices.Equal(is.Unset, []string{"declared", "undeclared"}) {
		t.Errorf("got %q", is.Unset)
	}
}

func TestDeepNestingIsNotParsed(t *testing.T) {
	for _, opener := range []string{"[", "!", `"${`} {
		is := mustRead(t, fence("", "output \"o\" {\n  value = "+strings.Repeat(opener, 20_000)+"\n}\n"))
		if len(is.Missing) != 1 || !strings.Contains(is.Missing[0], "nested too deeply") {
			t.Errorf("%s: got %q", opener, is.Missing)
		}
	}
}

func TestVersions(t *testing.T) {
	const both, pin = "### Terraform and Acme Provider Version\n", "provider \"acme\" { version = \"2.0.0\" }\n"
	for text, want := range map[string]string{
		"": " ",
		"Terraform v1.5.7\n+ provider registry.terraform.io/hashicorp/acme v2.1.0\n" +
			"Your version of Terraform is out of date! The latest version\nis 1.9.0. You can update": "1.5.7 2.1.0",

		both + "Terraform v1.5.7\nYour version of Terraform is out of date! The latest version\nis 1.9.0.": "1.5.7 ",

		"acme provider 2.3.5, Terraform v1.11.4":                         "1.11.4 2.3.5",
		"Terraform v1.11.4 with provider 2.3.5":                          "1.11.4 2.3.5",
		both + "+ provider registry.terraform.io/hashicorp/other v4.0.0": " ",

		both + "Terraform 1.11.4. It works on my laptop with 3.6.0 but fails in CI with 3.1.0": "1.11.4 3.1.0",

		both + "3.1.0 fails, 3.6.0 works":                        " 3.1.0",
		both + "3.1.0 works, 3.6.0 fails":                        " 3.6.0",
		both + "3.1.0, and it worked until 3.6.0":                " 3.6.0",
		both + "3.1.0, and it is not working with 3.6.0":         " 3.6.0",
		both + "v1.5.7\n2.1.0":                                   "1.5.7 2.1.0",
		both + "`terraform` 1.5.7, `hashicorp/acme` 2.1.0":       "1.5.7 2.1.0",
		both + "OpenTofu v1.8.0\nProvider version: 2.1.0-rc1":    "tofu1.8.0 2.1.0-rc1",
		both + "acme-cli/2.7.25, macOS 14.1, acme ~> 2.0, 2.1.x": " ",
		"### Terraform Acme Provider Version\n1.2.0":             " 1.2.0",
		"Since we upgraded the provider from 2.9.0 to 2.10.0":    " 2.10.0",
		"The address 10.0.0.1 costs 2.5":                         " ",
		fence("", pin) + "It worked with acme 2.5.0":             " 2.0.0",
		fence("", pin) + both + "acme 2.5.0":                     " 2.5.0",

		both + "acme 2.5.0\n### Output\nStack trace from the terraform-provider-acme_v2.4.0_x5 plugin:": " 2.4.0",
		fence("", "provider \"registry.terraform.io/hashicorp/acme\" {\n  version = \"2.2.0\"\n}\n"):    " 2.2.0",
	} {
		is := mustRead(t, fence("", disk)+text)
		got := map[bool]string{true: "tofu"}[is.CLI.Tofu] + is.CLI.Version + " " + is.Providers[0].Version
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestTheCommand(t *testing.T) {
	const steps = "1. `terraform plan`\n2. `terraform apply -parallelism=1 -target=a.b saved`\n3. `terraform destroy`\n"
	for text, want := range map[string]string{
		oops:                                 "apply",
		oops + "On terraform plan it fails.": "plan",
		oops + "`tofu plan -refresh=false -out x`": "plan -refresh=false",
		steps + oops:                    "apply -parallelism=1",
		"`terraform validate`\n" + oops: "validate",
		"`terraform import acme_disk.d d-1` gives\n" + oops:                          "import acme_disk.d d-1",
		"terraform import acme_disk.d d-1\nterraform plan\n" + oops:                  "plan",
		"acme_disk.d: Importing from ID \"7\"...\n" + oops:                           "import acme_disk.d 7",
		crash("f", "ImportResourceState"):                                            "plan, lacking",
		"  run \"a\"... fail\n" + oops:                                               "plan, lacking",
		fence("", "run \"a\" {}\n") + "terraform test -filter=x.tftest.hcl\n" + oops: "test",
		crash("read", "ReadDataSource"):                                              "plan",
		"terraform plan\n" + crash("createDisk", "ApplyResourceChange"):              "apply",
		steps + crash("diskDelete", "ApplyResourceChange"):                           "destroy -destroy",
		steps + "acme_disk.d: Creating...\nacme_disk.d: Destroying...\n" + oops:      "destroy -destroy",
		"terraform plan\nacme_disk.d: Creating...\n" + oops:                          "apply",
	} {
		c := mustRead(t, fence("", disk)+text).Command
		got := strings.Join(append([]string{c.Name}, c.Args()...), " ")
		if c.Lacks != "" {
			got += ", lacking"
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestThePastedChange(t *testing.T) {
	const update = "  # module.m[\"a.b\"].acme_disk.d[0] will be updated in-place\n  ~ resource \"acme_disk\" \"d\" {\n"
	const unknown = "      ~ id   = \"1\" -> (known after apply)\n"
	const forcing = "      ~ zone = \"a\" -> \"b\" # forces replacement\n"
	for text, want := range map[string]string{
		fence("", update):         "false [{acme_disk  }]",
		fence("", update+unknown): "false [{acme_disk id (known after apply)}]",
		fence("", forcing):        `true [{ zone "b"}]`,
		"I get `" + strings.TrimSpace(forcing) + "` each time": `true [{ zone "b"}]`,
		"It # forces replacement of all.":                      "false []",

		fence("", update+unknown+"  ~ size = 1 -> 2\n  ~ rule {\n    - \"a.b\" = 1 -> null\n    + port = 1\n"): "false " +
			"[{acme_disk size 2} {acme_disk rule } {acme_disk a.b null} {acme_disk port 1}]",
		fence("", update+"  # acme_vm.v will be created\n  + size = 1\n"): "false [{acme_disk  }]",
		"So acme_vm.v must be replaced:\n" + fence("", update+unknown+"  # acme_vm.v must be replaced\n"+unknown+forcing): "true " +
			`[{acme_vm zone "b"}]`,
	} {
		change := mustRead(t, fence("", disk)+text).Change
		if got := fmt.Sprint(change.Replaces, change.Lines); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestAVersionAfterAnAtSign(t *testing.T) {
	for text, want := range map[string]string{
		"corp/acme@v1.2.3": "1.2.3",
		"https://github.com/corp/terraform-provider-acme/v2@v2.2.3.":                 "2.2.3",
		fence("", "\t/mod/terraform-provider-acme@v1.2.3/disk.go:7 +0x1\n"):          "1.2.3",
		fence("", "\t/mod/terraform-provider-acme@v1.2.4-0.2024-abcdef/disk.go:7\n"): "",
	} {
		if got := mustRead(t, fence("", disk)+text).Providers[0].Version; got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestTheFailure(t *testing.T) {
	const frame = "github.com/corp/terraform-provider-acme/disk.(*api).read"
	for text, want := range map[string]string{
		"It is slow.": "",
		fence("", "Error: Plugin did not respond\n"):                              "",
		fence("", "output \"o\" {\n  value = <<E\nError: in code\nE\n}\n"):        "",
		"Error: retold\n\n" + fence("", oops):                                     "Invalid size: It is too small.",
		fence("", oops) + crash("f", "ReadResource"):                              "panic: boom",
		"### Actual\nError: No zone\n### References\nnone":                        "No zone",
		"### Expected behaviour\n" + fence("", oops) + "### Actual\nIt succeeds.": "",

		"### Expected behaviour\nIt should fail with\n" + fence("", oops):                      "",
		"### Expected behaviour\nIt should not fail with\n" + fence("", oops) + "### Actual\n": "Invalid size: It is too small.",
		"### Expected behaviour\n" + fence("", oops) + "### Actual\nError: No zone":            "No zone",

		fence("", "panic: boom\n"+frame+"\n"+frame+"\n"):       "panic: boom",
		fence("", "panic: boom\n  "+frame+"(0x1) disk.go:7\n"): "panic: boom",
		fence("", frame+"(0x1)\n"+frame+"(...)\n"):             "panic: (message not given)",
		fence("", frame+"\n\t/src/disk.go:7\n"):                "panic: (message not given)",
		"See\ngithub.com/corp/terraform-provider-acme/disk.go": "",
	} {
		got := ""
		if f := mustRead(t, fence("", disk)+text).Failure; f != nil {
			got = f.Message
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestFiles(t *testing.T) {
	dir := t.TempDir()
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(fence("", disk))
	for name, c := range map[string]struct{ content, refusal string }{
		"from powershell.md": {wide, ""},
		"empty.md":           {"", "no Terraform configuration"},
		"output.txt":         {fence("", oops), "tfbisect record"},
		"picture.png":        {"\x89PNG\x00\x00", "not text"},
		"many.md":            {strings.Repeat(fence("", disk), maxBlocks+1), "over 1000 blocks"},
		"log":                {strings.Repeat("x", maxText+1), "over 2 MiB"},
	} {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := ReadFile(path)
		if !Is(path) || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
	if Is(dir) || Is(filepath.Join(dir, "gone")) || !Is(filepath.Join(dir, "gone.md")) {
		t.Error("a directory was taken for an issue, or an issue for a directory")
	}
}

func TestAnyTextGivesFilesThatStayInsideAndParse(t *testing.T) {
	pieces := strings.Split(disk+large+oops+"```\n```hcl\n~~~\n> ```\n- ```\n<!--\n-->\n<details>\n...\n}\n{\n\n\t\n"+
		"../../m/main.tf\n/m/main.tf\nx.tfvars\nmodule \"m\" { source = \"../m\" }\nprovider \"aws\" { a = <<E\nE\n"+
		"variable \"v\" {}\nv = 1\nlocals { l = var.v }\nterraform {\nrequired_providers {\nauthor:\tx\n### Version\n"+
		"terraform plan -var v=[\noutput \"o\" { value = file(\"../x.json\") }\n../x.json\n\xff", "\n")
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.SampledFrom(pieces), 5, 60).Draw(t, "lines")
		is, err := Read(strings.Join(lines, "\n"))
		if err != nil {
			return
		}
		for name, content := range is.Files {
			if _, diags := tflang.Parse([]byte(content), name); !filepath.IsLocal(name) || diags.HasErrors() {
				t.Fatalf("%s: %v:\n%s", name, diags, content)
			}
		}
	})
}
