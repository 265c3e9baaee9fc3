package main

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

const windowAnswer = "1.2.0 good [1.3.0 1.4.0] good 1.5.0"

func TestRealisticConfiguration(t *testing.T) {
	l := newLab(t, files{
		"main.tf": "\ufeff" + strings.ReplaceAll(`terraform {
  required_providers {
    mine  = { source = "hashicorp/sample", version = ">= 1.0.0" }
    other = { source = "example.com/acme/sample" }
  }
}
variable "from" {}
variable "until" {}
variable "mode" { default = "none" }
provider "mine" { alias = "east" }
module "child" {
  source    = "../modules/child"
  providers = { sample.inner = mine.east }
  from      = var.from
  until     = var.until
  mode      = var.mode
  message   = "${trimspace(file("../note.txt"))} ${file("link.txt")} ${terraform.workspace}"
}
data "sample_fault" "bystander" {
  provider = other
  mode     = "error"
  from     = "1.2.0"
}
`, "\n", "\r\n"),
		"../modules/child/main.tf.json": `{"terraform":{"required_providers":{"sample":{"source":"hashicorp/sample","version":"1.4.0","configuration_aliases":["sample.inner"]}}},
"variable":{"from":{},"until":{},"mode":{},"message":{}},
"data":{"sample_fault":{"it":{"provider":"sample.inner","mode":"${var.mode}","from":"${var.from}","until":"${var.until}","message":"${var.message}"}}}}`,
		".terraform.lock.hcl": "provider \"registry.terraform.io/hashicorp/sample\" {\n  version = \"1.4.0\"\n  hashes = [\"zh:none\"]\n}\nprovider \"example.com/acme/sample\" {\n  version = \"1.1.0\"\n}\n",
		"terraform.tfvars":    `until = "9.0.0"`, "../prod.tfvars": `until = "1.5.0"`, "../note.txt": "outside\n", "../target.txt": "linked",
		"terraform.tfstate.d/staging/terraform.tfstate": stateOf(), "../plugins/keep": "",
	})
	l.must(os.Symlink("../target.txt", filepath.Join(l.dir, "link.txt")))
	l.must(os.Chmod(l.dir, 0o555))
	t.Cleanup(func() { l.must(os.Chmod(l.dir, 0o755)) })
	plugins := filepath.Join(l.home, "plugins")
	l.env = append(l.env, "TF_VAR_from=1.3.0", "TF_WORKSPACE=staging", "TF_PLUGIN_CACHE_DIR="+plugins)
	before := l.contents(plugins)

	r := l.finds(windowAnswer, "-var-file=prod.tfvars", "-var", "mode=panic")
	if r.Subject != "registry.terraform.io/hashicorp/sample" || r.LocalName != "mine" || r.Providers["example.com/acme/sample"] != "1.1.0" ||
		!strings.Contains(r.Failure.Message, "outside linked staging") || r.Failure.Addresses[0] != "module.child.data.sample_fault.it" {
		t.Errorf("got %+v with %+v", r, r.Failure)
	}
	if !maps.Equal(before, l.contents(plugins)) {
		t.Error("the plugin cache changed")
	}
	l.run("-var-file=prod.tfvars", "-var", "mode=panic", "--target", "data.sample_fault.bystander", "--provider", "mine").exits(2)
}

func TestModuleFromGit(t *testing.T) {
	l := newLab(t, nil)
	repo := testbed.NewGit(filepath.Join(l.home, "repo"))
	repo.Commit("Add a module", fault("1.4.0", `mode = "panic"`, `message = "x"`, `from = "1.3.0"`, `until = "1.5.0"`))
	l.must(repo.Err)
	l.write(files{"main.tf": fmt.Sprintf("module \"m\" { source = %q }", "git::file://"+repo.Dir)})
	l.finds(windowAnswer)
}

func TestUsersDevOverridesDoNotHideTheRelease(t *testing.T) {
	l := newLab(t, demo(t))
	l.must(testbed.Mirror(l.home, "dev/sample", "3.0.0"))
	builds, err := filepath.Glob(filepath.Join(l.home, "dev/sample/3.0.0/*"))
	l.must(err)
	l.write(files{"../.terraformrc": fmt.Sprintf("provider_installation {\n dev_overrides {\n \"hashicorp/sample\" = %q\n }\n direct {}\n}", builds[0])})
	l.finds(demoAnswer)
	// With a second provider the subject is not known until something fails.
	l.write(files{"other.tf": `module "m" { source = "./m" }`, "m/main.tf": strings.Replace(pinned("3.0.0"), "hashicorp/", "example.com/acme/", 1)})
	l.finds(demoAnswer)
}

func TestRemoteStateIsOnlyRead(t *testing.T) {
	config := demo(t)
	state := config["terraform.tfstate"]
	delete(config, "terraform.tfstate")
	var requests output
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(&requests, r.Method, r.URL.Path)
		_, _ = io.WriteString(w, state)
	}))
	t.Cleanup(backend.Close)
	config["backend.tf"] = "terraform {\n backend \"local\" {}\n}"
	config["zz_override.tf"] = fmt.Sprintf("terraform {\n backend \"http\" {\n lock_address = %q\n }\n}", backend.URL+"/lock")
	l := newLab(t, config)
	l.finds(demoAnswer, "--backend-config", "address="+backend.URL+"/state")
	// In some releases, one `terraform state pull` asks twice.
	pulled := requests.String()
	if pulled != "GET /state\n" && pulled != "GET /state\nGET /state\n" {
		t.Errorf("the backend saw %q, want one pull", pulled)
	}
	l.write(files{"../saved.tfstate": state})
	l.finds(demoAnswer, "--state", "saved.tfstate")
	l.run("--state", "saved.tfstate", "--refresh=false").exits(2)
	if got := requests.String(); got != pulled {
		t.Errorf("with --state the backend saw %q", got)
	}
}

// Whatever is refused before Terraform is needed is in internal/cli's TestRefusals.
func TestBadInput(t *testing.T) {
	for name, c := range map[string]struct {
		config files
		flags  []string
	}{
		"broken state":     {files{"main.tf": pinned("1.6.0"), "terraform.tfstate": "{"}, nil},
		"missing variable": {files{"main.tf": `variable "region" {}`}, nil},
		"unknown provider": {files{"main.tf": `resource "nosuch_thing" "a" {}`}, nil},
		"unknown pin":      {files{"main.tf": pinned("7.7.7")}, nil},
		"unknown --bad":    {demo(t), []string{"--bad", "1.6.1"}},
		"unknown --good":   {demo(t), []string{"--good", "1.0.1"}},
		"wrong --provider": {demo(t), []string{"--provider", "aws"}},
		"no provider's":    {files{"main.tf": `output "a" { value = local.nope }`}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			if p := newLab(t, c.config).run(c.flags...).refuses(); p.stdout.String() != "" && name != "unknown --good" {
				t.Errorf("printed an answer: %s", p.stdout.String())
			}
		})
	}
}

// This error quotes Terraform, so it is in no golden file.
func TestAStartThatCannotBeTested(t *testing.T) {
	if p := newLab(t, demo(t)).run("--bad", "0.9.0").exits(1).says("cannot be tested"); p.stdout.String() != "" {
		t.Errorf("printed an answer: %s", p.stdout.String())
	}
}
