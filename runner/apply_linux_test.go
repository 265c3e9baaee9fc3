package runner

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/workspace"
)

var patient = FenceLimits{Patience: time.Minute, Idle: time.Minute}

// A CLI without ephemeral variables gets ordinary ones, which it must not be given again.
func TestVariablesReachEveryApply(t *testing.T) {
	testbed.NeedFence(t)
	var mu sync.Mutex
	var requests []string
	api := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, r.Method+" "+r.Header.Get("Authorization"))
	}))
	defer api.Close()
	t.Setenv("TF_VAR_env", "env")
	b := newBed(t)
	setting := "sensitive = true"
	if b.since("1.10", "1.11") {
		setting = "ephemeral = true"
	}
	config := fmt.Sprintf(`provider "sample" {
  endpoint = %q
  token    = join("-", [var.flag, var.file, var.auto, var.env, var.unset])
}
variable "names" { type = set(string) }
variable "unset" {
  default = "default"
  %s
}
resource "sample_queue" "q" { name = one(var.names) }
`, api.URL, setting)
	for _, name := range []string{"flag", "file", "auto", "env"} {
		config += fmt.Sprintf("variable %q { %s }\n", name, setting)
	}
	b.configure(
		files{"main.tf": config, "my.tfvars": `file = "file"`, "terraform.tfvars": "auto = \"auto\"\nflag = \"weaker\""},
		workspace.Var{Assignment: "flag=flag"}, workspace.Var{File: "my.tfvars"}, workspace.Var{Assignment: `names=["q"]`})

	run := b.prepare("1.2.0")
	b.completes(run.Plan(t.Context(), true))
	o, err := run.ApplyFenced(t.Context(), patient)
	must(t, err)
	if o.Failure != nil || !o.Started["sample_queue.q"] {
		t.Errorf("behind the fence:\n%s", o.Output)
	}

	run = b.prepare("1.2.0")
	b.completes(run.Plan(t.Context(), true))
	if o := b.completes(run.ApplyUnfenced()); !o.Finished["sample_queue.q"] {
		t.Errorf("finished: %v", o.Finished)
	}
	must(t, run.DestroyUnfenced())
	b.completes(b.prepare("1.2.0").Script(t.Context(), "terraform plan -out p && terraform apply -no-color p", nil, nil))
	const bearer = " Bearer flag-file-auto-env-default"
	mu.Lock()
	defer mu.Unlock()
	if want := []string{"POST" + bearer, "DELETE" + bearer, "POST" + bearer}; !slices.Equal(requests, want) {
		t.Errorf("got %q", requests)
	}
}

func TestVariableThatOutranksAFileSurvivesTheApply(t *testing.T) {
	testbed.NeedFence(t)
	b := newBed(t)
	b.configure(files{
		"main.tf":          "variable \"name\" {}\nresource \"sample_host\" \"h\" { name = var.name }",
		"terraform.tfvars": `name = "weaker"`,
	}, workspace.Var{Assignment: "name=given"})
	run := b.prepare("1.2.0")
	b.completes(run.Plan(t.Context(), true))
	b.completes(run.ApplyFenced(t.Context(), patient))
	if state := b.read(run.Sandbox.State); !strings.Contains(state, `"given"`) {
		t.Errorf("got %s", state)
	}
}

func TestOddCharactersInPaths(t *testing.T) {
	testbed.NeedFence(t)
	for _, name := range []string{`$HOME ${x} %{y} "'\n[*]`, "a|b:c,`d`"} {
		b := newBed(t)
		b.home, b.job.Tmp = filepath.Join(b.home, name), filepath.Join(b.job.Tmp, name)
		must(t, os.Mkdir(b.home, 0o700))
		must(t, os.Mkdir(b.job.Tmp, 0o700))
		t.Setenv("HOME", b.home)
		b.configure(files{"main.tf": `variable "name" {}
resource "sample_host" "h" { name = var.name }`}, workspace.Var{Assignment: "name=h"})
		for _, b.job.Share = range []tfaddr.Provider{b.sample, {}} {
			b.job.Tuned, b.job.Types = true, []string{"sample_host"}
			run := b.prepare("1.2.0")
			b.completes(run.Plan(t.Context(), true))
			if o := b.completes(run.ApplyFenced(t.Context(), patient)); !o.Finished["sample_host.h"] {
				t.Errorf("in %s:\n%s", name, o.Output)
			}
		}
		run := b.prepare("1.2.0")
		pinned := map[tfaddr.Provider]*version.Version{b.sample: version.Must(version.NewVersion("1.2.0"))}
		b.completes(run.Script(t.Context(), "terraform init && terraform plan -no-color", pinned, nil))
		must(t, run.Close())
		for _, path := range []string{run.dir, run.plainDir} {
			if _, err := os.Lstat(path); err == nil {
				t.Errorf("%s was left", path)
			}
		}
	}
}
