package workspace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

func TestBadInput(t *testing.T) {
	const needsX = `variable "x" { type = list(number) }`
	for name, c := range map[string]struct {
		files files
		opts  Options
		want  string
	}{
		"no directory":    {files{"a": ""}, Options{Dir: "gone"}, "there is no directory"},
		"a file":          {files{"a.tf": ""}, Options{Dir: "a.tf"}, "is a file"},
		"no .tf":          {files{"README": "", ".hidden.tf": ""}, Options{}, "has no .tf files"},
		"only .tofu":      {files{"a.tofu": ""}, Options{}, "only OpenTofu reads"},
		"Terragrunt":      {files{"terragrunt.hcl": ""}, Options{}, ".terragrunt-cache"},
		"broken HCL":      {files{"a.tf": "\nlocals {\n a = = 1\n}"}, Options{}, "a.tf:3,6"},
		"broken JSON":     {files{"a.tf.json": "{\n,}"}, Options{}, "a.tf.json:2,"},
		"broken child":    {files{"a.tf": `module "m" { source = "./m" }`, "m/b.tf": "}"}, Options{}, "b.tf:1,"},
		"missing module":  {files{"a.tf": `module "m" { source = "./m" }`}, Options{}, `a.tf:1: cannot open module "m"`},
		"no source":       {files{"a.tf": `module "m" {}`}, Options{}, "has no source"},
		"module cycle":    {files{"a.tf": `module "m" { source = "./" }`}, Options{}, "calls itself"},
		"constraint":      {files{"a.tf": `terraform { required_version = "new" }`}, Options{}, "not a version constraint"},
		"provider source": {files{"a.tf": "terraform {\nrequired_providers {\na = { source = \"a/b/c/d\" }\n}\n}"}, Options{}, "no valid source"},
		"two backends":    {files{"a.tf": "terraform {\nbackend \"s3\" {}\ncloud {}\n}"}, Options{}, "second backend"},
		"broken lock":     {files{"a.tf": "", lockFileName: `provider "a/b" {}`}, Options{}, "lock entry is broken"},
		"missing value":   {files{"a.tf": needsX}, Options{}, "required variable x"},
		"cloud value":     {files{"a.tf": needsX + "\nterraform {\ncloud {}\n}"}, Options{}, "not available locally"},
		"undeclared":      {files{"a.tf": ""}, Options{Vars: []Var{{Assignment: "y=1"}}}, "declares no such variable"},
		"no equals":       {files{"a.tf": needsX}, Options{Vars: []Var{{Assignment: "x"}}}, "NAME=VALUE"},
		"not HCL":         {files{"a.tf": needsX}, Options{Vars: []Var{{Assignment: "x=[1"}}}, "written in HCL"},
		"wrong type":      {files{"a.tf": needsX}, Options{Vars: []Var{{Assignment: `x=["a"]`}}}, "does not fit its type"},
		"no var file":     {files{"a.tf": ""}, Options{Vars: []Var{{File: "gone.tfvars"}}}, "no variable file"},
		"broken tfvars":   {files{"a.tf": "", "terraform.tfvars": "x = y"}, Options{}, "terraform.tfvars:1,"},
		"no workspace":    {files{"a.tf": ""}, Options{Workspace: "prod"}, `workspace "prod" does not exist`},
		"bad workspace":   {files{"a.tf": ""}, Options{Workspace: ".."}, "not a valid workspace name"},
		"no state file":   {files{"a.tf": ""}, Options{StateFile: "gone"}, "no state file"},
		"empty --state":   {files{"a.tf": "", "s": ""}, Options{StateFile: "s"}, "is empty"},
		"cut state":       {files{"a.tf": "", stateName: stateWith()[:40]}, Options{}, "broken near byte"},
		"two states":      {files{"a.tf": "", stateName: stateWith() + "{}"}, Options{}, "more text follows"},
		"not a state":     {files{"a.tf": "", stateName: `{"values":{}}`}, Options{}, "not a state"},
		"old state":       {files{"a.tf": "", stateName: `{"version":3}`}, Options{}, "format version 3"},
		"encrypted state": {files{"a.tf": "", stateName: `{"meta":{},"encrypted_data":"AA=="}`}, Options{}, "tofu state pull"},
		"no provider":     {files{"a.tf": "", stateName: stateWith(`{"mode":"managed","type":"a","name":"b"}`)}, Options{}, "state is broken"},
	} {
		t.Run(name, func(t *testing.T) {
			c.opts.Dir = filepath.Join(directory(t, c.files), c.opts.Dir)
			scratch := t.TempDir()
			config, err := Load(c.opts)
			if err == nil {
				_, err = config.Snapshot(t.Context(), scratch, Tools{})
			}
			wantError(t, err, c.want)
			same(t, "entries left behind", len(contents(t, scratch)), 1)
		})
	}
}

func TestLimits(t *testing.T) {
	for name, want := range map[string]string{"big.bin": "limit of 2 GB", stateName: "limit of 1 GB", "big.tf": "limit of 64 MB"} {
		dir := directory(t, files{"a.tf": "", name: ""})
		must(t, os.Truncate(filepath.Join(dir, name), 3<<30))
		_, err := trySnapshot(t, Options{Dir: dir}, Tools{})
		wantError(t, err, want)
	}
	wantError(t, checkSize(maxFiles+1, 0), "200000 files")
}

func TestVariablesReachTerraform(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("auto = \"é\"\r\n")
	must(t, err)
	dir := directory(t, files{
		"main.tf": "\ufeff" + strings.ReplaceAll(`terraform { required_version = "0.1.0" }
			variable "env" { type = list(string) }
			variable "auto" {}
			variable "text" {}
			variable "number" { type = number }
			variable "object" { type = any }
			variable "early" {}
			variable "late" {}
			output "result" { value = [var.env, var.auto, var.text, var.number, var.object, var.early, var.late] }
			`, "\n", "\r\n"),
		"terraform.tfvars": `auto = "loses"`,
		"b.auto.tfvars":    utf16,
		"more.json":        "\ufeff" + `{"early": "file", "late": "file", "undeclared": 1}`,
	})
	t.Setenv("TF_VAR_env", `["e"]`)
	t.Setenv("TF_VAR_auto", "loses")
	b := open(t, snapshot(t, Options{Dir: dir, Vars: []Var{
		{Assignment: "early=flag"}, {File: "more.json"}, {Assignment: "late=flag"}, {Assignment: "number=007"},
		{Assignment: "text=[${a}%{b}\"\n="}, {Assignment: `object={a = null, "for" = [1]}`},
	}}, Tools{}))
	same(t, "values", result(t, b), `[["e"],"é","[${a}%{b}\"\n=",7,{"a":null,"for":[1]},"file","flag"]`)
	for _, name := range b.VarFiles {
		info, err := os.Stat(name)
		must(t, err)
		same(t, name, info.Mode(), 0o600)
	}
}

func TestWorkspaceAndLocalState(t *testing.T) {
	named := func(name string) string {
		return stateWith(`{"mode":"managed","type":"terraform_data","name":"` + name + `","provider":"provider[\"terraform.io/builtin/terraform\"]",
			"instances":[{"attributes":{"id":"` + name + `"}}]}`)
	}
	dir := directory(t, files{
		"main.tf": `terraform {
			  backend "local" { workspace_dir = "envs" }
			}
			resource "terraform_data" "flag" {}
			output "result" { value = [terraform.workspace, terraform_data.flag.id] }`,
		".terraform/environment":       "selected\r\n",
		".terraform/terraform.tfstate": `{"backend":{"type":"local","config":{"path":"saved.json","workspace_dir":null}}}`,
		"envs/selected/" + stateName:   named("selected"),
		"envs/env/" + stateName:        named("env"),
		"envs/flag/" + stateName:       "\ufeff" + named("flag"),
		"saved.json":                   named("default"),
	})
	check := func(opts Options, want string) *Snapshot {
		opts.Dir = dir
		s := snapshot(t, opts, Tools{})
		same(t, "resources", s.Resources(), []string{"terraform_data." + want})
		return s
	}
	check(Options{}, "selected")
	t.Setenv("TF_WORKSPACE", "env")
	check(Options{}, "env")
	check(Options{Workspace: "default"}, "default")
	check(Options{Workspace: "new", StateFile: "saved.json"}, "default")
	s := check(Options{Workspace: "flag"}, "flag")
	t.Setenv("TF_WORKSPACE", "")
	b := open(t, s)
	same(t, "result", result(t, b), `["flag","flag"]`)
	same(t, "other workspaces copied", disk.Exists(filepath.Join(b.Dir, "envs")), false)
}

func TestBackendNeverReachesSandbox(t *testing.T) {
	dir := directory(t, files{
		"root/main.tf": `terraform {
			  required_version = ">= 9"
			  cloud {
			    workspaces { name = "app" }
			  }
			}
			module "m" { source = "./m" }
			output "result" { value = "local" }`,
		"root/m/versions.tf.json":  `{"terraform": [{"required_version": "< 0.2"}]}`,
		"root/a_override.tf.json":  `{"terraform": {"required_version": "0.1.0", "backend": {"pg": {}}}}`,
		"root/zzzzzzz_override.tf": "-> ../shared.tf",
		"shared.tf":                "terraform {\n  backend \"consul\" { path = \"app\" }\n}\n",
		"root/" + stateName:        "stale",
		"root/" + lockFileName:     "",
	})
	before := contents(t, dir)
	c, err := Load(Options{Dir: filepath.Join(dir, "root")})
	must(t, err)
	same(t, "backend", c.Backend.Type+" "+c.Backend.Settings["path"].AsString(), "consul app")
	same(t, "required version", c.RequiredVersion.String(), "0.1.0,< 0.2")
	s, err := c.Snapshot(t.Context(), t.TempDir(), pulled(""))
	must(t, err)
	same(t, "notes on the empty state", len(s.Notes), 1)
	b := open(t, s)
	same(t, "lines", strings.Count(read(t, b.Dir, "main.tf"), "\n"), 7)
	same(t, "lock file or stale state", disk.Exists(filepath.Join(b.Dir, lockFileName)) || disk.Exists(b.State), false)
	same(t, "result", result(t, b), `"local"`)
	same(t, "state written locally", disk.Exists(b.State), true)
	same(t, "the user's directory", contents(t, dir), before)
}

func TestCloudWorkspace(t *testing.T) {
	dir := directory(t, files{"s": stateWith(), "main.tf": `variable "size" { default = 1 }
		terraform {
		  cloud {
		    workspaces { name = "app" }
		  }
		}`})
	c, err := Load(Options{Dir: dir, StateFile: "s"})
	must(t, err)
	if c.Workspace != "app" || c.Backend != nil || !strings.Contains(strings.Join(c.Notes, ""), "took their defaults: size") {
		t.Errorf("got workspace %q, backend %v, notes %q", c.Workspace, c.Backend, c.Notes)
	}
	_, err = Load(Options{Dir: dir, Workspace: "other"})
	wantError(t, err, `names "app"`)
}

func TestOpenTofu(t *testing.T) {
	dir := directory(t, files{
		"main.tf": "hidden, so never parsed {",
		"main.tofu": `variable "env" { default = "dev" }
			locals { key = "${var.env}/state" }
			terraform {
			  backend "s3" { key = local.key }
			  encryption {
			    state { enforced = true }
			  }
			  required_providers {
			    kept = { source = "registry.terraform.io/acme/kept" }
			  }
			}
			module "m" { source = "./${var.env}" }`,
		"dev/main.tf": `resource "random_id" "a" { provider = random.by_region[each.key] }`,
		lockFileName:  `provider "registry.terraform.io/hashicorp/random" { version = "3.1.0" }`,
	})
	same(t, "UsesTofu", []bool{
		UsesTofu(dir), UsesTofu(filepath.Join(dir, "dev")),
		UsesTofu(directory(t, files{lockFileName: `provider "registry.opentofu.org/a/b" { version = "1.0.0" }`})),
		UsesTofu(filepath.Join(directory(t, files{".git": "", ".opentofu-version": "", "a/main.tf": ""}), "a")),
		UsesTofu(filepath.Join(directory(t, files{".opentofu-version": "", "a/main.tf": ""}), "a")),
		UsesTofu(directory(t, files{".opentofu-version": "", ".terraform-version": ""})),
	}, []bool{true, false, true, true, false, false})
	c, err := Load(Options{Dir: dir, Tofu: true})
	must(t, err)
	same(t, "key", c.Backend.Settings["key"].AsString(), "dev/state")
	s, err := c.Snapshot(t.Context(), t.TempDir(), pulled(stateWith(
		`{"mode":"managed","type":"null_x","name":"a","provider":"provider[\"registry.terraform.io/hashicorp/null\"]"}`,
		`{"mode":"managed","type":"kept_x","name":"a","provider":"provider[\"registry.terraform.io/acme/kept\"]"}`)))
	must(t, err)
	same(t, "providers", describeProviders(s), []string{
		"registry.opentofu.org/hashicorp/null null <nil> ", "registry.opentofu.org/hashicorp/random random 3.1.0 ",
		"registry.terraform.io/acme/kept kept <nil> ",
	})
	same(t, "encryption kept", strings.Contains(read(t, open(t, s).Dir, "main.tofu"), "enforced"), false)
}
