package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

// followed has a token of hashicorp/sample, whose id leads through a local, a data source and a module to
// a queue of example.com/acme/sample and to a terraform_data. From 2.1.0 the token is replaced.
func followed(first, second string) files {
	config := token(">= 1.0.0", `name = "a"`)
	config[lockFile] = locked(first, second)
	config["other.tf"] = `locals { id = sample_token.a.id }
data "sample_fault" "d" {
  mode    = "none"
  message = local.id
}
module "m" {
  source = "./m"
  name   = data.sample_fault.d.message
}
resource "terraform_data" "deploy" { triggers_replace = local.id }`
	config["m/main.tf"] = strings.Replace(pinned(">= 1.0.0"), "hashicorp/", "example.com/acme/", 1) + `variable "name" {}
resource "sample_queue" "q" { name = var.name }`
	config["terraform.tfstate"] = strings.Replace(stateOf("sample_token.a", `{"id": "sample", "name": "a"}`), `"resources":[`, `"resources":[
		{"module": "module.m", "mode": "managed", "type": "sample_queue", "name": "q",
		 "provider": "provider[\"example.com/acme/sample\"]", "instances": [{"attributes": {"id": "sample", "name": "sample"}}]},
		{"mode": "managed", "type": "terraform_data", "name": "deploy", "provider": "provider[\"terraform.io/builtin/terraform\"]",
		 "instances": [{"attributes": {"id": "x", "triggers_replace": {"value": "sample", "type": "string"}}}]},`, 1)
	return config
}

func blamesOnlyTheToken(t *testing.T, r *report.Report) {
	t.Helper()
	if r == nil || r.Subject != "registry.terraform.io/hashicorp/sample" || len(r.Changes) != 3 || len(r.Also) > 0 {
		t.Errorf("got %+v", r)
	}
}

func TestAChangeThatFollowsAccusesNoOtherProvider(t *testing.T) {
	l := newLab(t, nil)
	l.commit(followed("2.0.0", "1.8.0"))
	l.write(followed("2.2.0", "1.9.0"))
	blamesOnlyTheToken(t, l.finds("2.0.0 good [2.1.0 2.2.0] good 2.3.0", "--fail-on", "replace"))
	l.upgrades(2, "hashicorp/sample 2.0.0-2.2.0 regressed use 2.0.0 [2.1.0 2.2.0]\n"+
		"example.com/acme/sample 1.8.0-1.9.0 clean use 1.9.0")
}

func TestCheckAccusesNoOtherProviderOfAChangeThatFollows(t *testing.T) {
	l := newLab(t, suiteOf(map[string]files{"follows": followed("2.0.0", "1.9.0")}))
	cases, _ := l.check(2, "--provider", "hashicorp/sample", "--baseline", "2.0.0", "--candidate", "2.2.0")
	blamesOnlyTheToken(t, cases["follows"].Bisect)
}

func TestThePinIsOneThatADownloadedModuleAllows(t *testing.T) {
	for _, c := range []struct{ constraint, pin, selects, says string }{
		{"< 1.9.0", ">= 1.8.0, < 2.0.0", "1.8.0", "The pin selects 1.8.0"},
		{"< 1.8.0, != 1.2.0", "1.1.0", "1.1.0", "module.m does not allow the fix, 1.8.0"},
		{"~> 1.6.0", ">= 1.8.0, < 2.0.0", "1.9.0", "Raise or replace module.m first"},
	} {
		t.Run(c.constraint, func(t *testing.T) {
			l := newLab(t, fault("1.6.0", `mode = "panic"`, `message = "x"`, `from = "1.3.0"`, `until = "1.8.0"`))
			repo := testbed.NewGit(filepath.Join(l.home, "repo"))
			repo.Commit("Add a module", files{"main.tf": pinned(c.constraint)})
			l.must(repo.Err)
			l.write(files{"module.tf": fmt.Sprintf("module \"m\" { source = %q }", "git::file://"+repo.Dir)})
			r := l.finds("1.2.0 good [1.3.0 1.7.0] good 1.8.0")
			if *r.Pin != c.pin || r.PinRelease != c.selects || probeOf(r, c.selects).Runs == 0 {
				t.Errorf("the pin %s selects %s, of %+v", *r.Pin, r.PinRelease, r.Probes)
			}
			l.start("report").exits(0).says(c.says)
		})
	}
}
