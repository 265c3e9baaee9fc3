package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

// A live is a user's Terragrunt repository. The lab's directory is its unit live/app.
type live struct {
	*lab
	top string
}

func newLive(t *testing.T, tree files) live {
	t.Helper()
	l := newLab(t, tree)
	l.need("terragrunt", "install Terragrunt 0.79 or later, from https://terragrunt.gruntwork.io")
	top := l.dir
	l.dir = filepath.Join(top, "live", "app")
	return live{l, top}
}

// staysTheSame demands that nothing in the repository has changed by the end of the test, and that no copy is left.
func (l live) staysTheSame() {
	before := l.contents(l.top)
	l.Cleanup(func() {
		if diff := cmp.Diff(before, l.contents(l.top)); diff != "" {
			l.Errorf("the repository changed:\n%s", diff)
		}
		if left, _ := filepath.Glob(filepath.Join(l.cache, "work", "*", "w")); len(left) > 0 {
			l.Errorf("copies were left in %s", left)
		}
	})
}

func (l live) exec(dir string, args ...string) {
	l.Helper()
	cmd := exec.CommandContext(l.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = filepath.Join(l.top, dir), l.env
	if output, err := cmd.CombinedOutput(); err != nil {
		l.Fatalf("%q: %v\n%s", args, err, output)
	}
}

// hooks fire at every chance, and leave a file in the repository that the real one's path leads to.
const hooks = `
  before_hook "before" {
    commands = ["init", "init-from-module", "plan", "output"]
    execute  = ["touch", "${get_env("HOME")}/my cönfig/before-hook-ran"]
  }
  after_hook "after" {
    commands     = ["terragrunt-read-config", "init", "init-from-module", "plan", "output"]
    execute      = ["touch", "${get_env("HOME")}/my cönfig/after-hook-ran"]
    run_on_error = true
  }
  error_hook "error" {
    commands  = ["init", "plan", "output"]
    execute   = ["touch", "${get_env("HOME")}/my cönfig/error-hook-ran"]
    on_errors = [".*"]
  }
`

const sampleLock = "provider \"registry.terraform.io/hashicorp/sample\" {\n  version = \"1.6.0\"\n}\n"

const anySample = `terraform {
  required_providers {
    sample = {
      source  = "hashicorp/sample"
      version = "< 1.8.0"
    }
  }
}
`

func stateWithOutputs(outputs string) string {
	return strings.Replace(stateOf(), `"outputs":{}`, `"outputs":{`+outputs+"}", 1)
}

// serveStates starts an http backend, and returns its address and a log of its requests.
func serveStates(t *testing.T, states files) (string, *output) {
	t.Helper()
	var requests output
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(&requests, r.Method, r.URL.Path)
		if state, ok := states[r.URL.Path]; ok {
			_, _ = io.WriteString(w, state)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, &requests
}

func TestTerragruntUnit(t *testing.T) {
	backend, requests := serveStates(t, files{
		"/live/app":     demo(t)["terraform.tfstate"],
		"/live/network": stateWithOutputs(`"zone":{"value":"north","type":"string"}`),
	})
	l := newLive(t, files{
		"root.hcl": `remote_state {
  backend  = "http"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { address = "` + backend + `/${path_relative_to_include()}", lock_address = "` + backend + `/lock" }
}
generate "versions" {
  path      = "versions.tf"
  if_exists = "overwrite"
  contents  = <<EOF
` + anySample + `EOF
}
terraform {` + hooks + `}
inputs = { name = "overridden", undeclared = 1 }
`,
		"live/app/terragrunt.hcl": `include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "../../modules//app" }
dependency "network" { config_path = "../network" }
inputs = { name = "demo", zone = dependency.network.outputs.zone }
`,
		"live/app/.terraform.lock.hcl": sampleLock,
		"live/network/terragrunt.hcl": `include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "../../modules//network" }
dependency "never_applied" { config_path = "../account" }
inputs = { id = dependency.never_applied.outputs.id }
`,
		"modules/app/main.tf": `variable "name" {}
variable "zone" {}
module "names" { source = "../names" }
resource "sample_cluster" "main" {
  name = var.name
  zone = var.zone
}`,
		"modules/names/main.tf": pinned(">= 1.0, < 1.7.5"),
	})
	l.staysTheSame()
	r := l.finds(demoAnswer)
	wantFiles := []report.PinFile{
		{File: "../../root.hcl", Line: 14, Constraint: "< 1.8.0", Excludes: true},
		{File: "../../modules/names/main.tf", Line: 3, Constraint: ">= 1.0, < 1.7.5", Excludes: true},
	}
	if diff := cmp.Diff(wantFiles, r.PinFiles); diff != "" || r.Start != "1.6.0" {
		t.Errorf("started at %s, and the pin's files differ:\n%s", r.Start, diff)
	}
	for line := range strings.Lines(requests.String()) {
		if line != "GET /live/app\n" && line != "GET /live/network\n" {
			t.Errorf("the backend saw %q", line)
		}
	}

	shown := l.prepare("report")
	shown.cmd.Dir = l.dir
	shown.begin().exits(0).says("Introduced in 1.3.0", "hooks were not run")
	l.run("--resume").exits(0).says("come from the earlier part")
	l.start("run", l.top).refuses()
}

// The crash's message shows what Terraform was given.
func TestTerragruntInputs(t *testing.T) {
	module := fault("1.6.0", `mode = "panic"`, `from = "1.0.0"`, `message = join(" ", ["$FROM_ENV_VARS", var.text,
		jsonencode([var.list, var.object, var.nothing]), var.in_env, var.in_file, var.in_flag, var.command,
		var.real, var.mocked, var.skipped, var.db_password, var.handed_on, file("beside.txt"), file(var.path)])`)
	for _, name := range strings.Fields("text in_env in_file in_flag command real mocked skipped db_password handed_on path") {
		module["main.tf"] += fmt.Sprintf("variable %q {}\n", name)
	}
	l := newLive(t, files{
		"module/app/main.tf": module["main.tf"] + `variable "list" { type = list(number) }
variable "object" { type = object({ on = bool }) }
variable "nothing" { default = "default" }
terraform {
  backend "local" {}
}`,
		"common/dependencies.hcl": `dependency "db" {
  config_path  = "${get_repo_root()}/live/db"
  mock_outputs = { real = "mock", mocked = "merged" }
  mock_outputs_allowed_terraform_commands = ["plan"]
  mock_outputs_merge_strategy_with_state  = "shallow"
}`,
		"common/by hand.tfvars": "in_file = \"file\"\nin_flag = \"file\"",
		"common/note.txt":       "note",
		"live/app/beside.txt":   "beside",
		"live/app/terragrunt.hcl": "\ufeff" + strings.ReplaceAll(`locals {
  shared = read_terragrunt_config("../../common/dependencies.hcl")
}
terraform {
  source = "git::file://${get_env("MODULES")}//app?ref=v1"
  extra_arguments "vars" {
    commands           = get_terraform_commands_that_need_vars()
    arguments          = ["-lock-timeout=1m", "-refresh=false"]
    required_var_files = ["${get_terragrunt_dir()}/../../common/by hand.tfvars"]
    optional_var_files = ["${get_terragrunt_dir()}/missing.tfvars"]
    env_vars           = { FROM_ENV_VARS = "env_vars" }
  }
}
remote_state {
  backend = "local"
  config  = { path = "${get_terragrunt_dir()}/app.tfstate" }
}
dependency "absent" {
  config_path  = "../broken"
  skip_outputs = true
  mock_outputs = { id = "skipped" }
}
inputs = {
  text = "%%{a}", list = [1, 2], object = { on = true }, nothing = null, command = get_terraform_command()
  in_env = "input", in_file = "input", in_flag = "input", db_password = "s3cret-input"
  path = "${get_terragrunt_dir()}/../../common/note.txt", skipped = dependency.absent.outputs.id
  real = local.shared.dependency.db.outputs.real, mocked = local.shared.dependency.db.outputs.mocked
  handed_on = local.shared.dependency.db.outputs.hidden
}
`, "\n", "\r\n"),
		// With no remote_state, Terragrunt itself would run init and every hook to read this one.
		"live/db/terragrunt.hcl": "terraform {" + hooks + "}",
		"live/db/main.tf":        "",
		"live/db/terraform.tfstate": stateWithOutputs(`"real":{"value":"applied","type":"string"},` +
			`"hidden":{"value":"s3cret-output","type":"string","sensitive":true}`),
		"live/broken/terragrunt.hcl": "{",
	})
	modules := filepath.Join(l.home, "modules")
	l.must(os.Rename(filepath.Join(l.top, "module"), modules))
	l.exec(".", "git", "init", "-q")
	l.exec("../modules", "sh", "-c", "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a && git tag v1")
	l.env = append(l.env, "MODULES="+modules, "TF_VAR_in_env=env", "TG_INPUTS_DEBUG=true")
	l.staysTheSame()

	p := l.run("--versions", "=1.6.0", "--", "plan", "-var", "in_flag=flag").exits(0).says("extra_arguments were used")
	want := `panic: env_vars %{a} [[1,2],{"on":true},null] env file flag plan applied merged skipped ` +
		"[redacted] [redacted] beside note"
	if got := p.report().Failure.Message; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// What the functions give is held against a plan by Terragrunt itself.
func TestTerragruntSeesTheRealFiles(t *testing.T) {
	module := fault("1.6.0", `mode = "panic"`, `from = "1.0.0"`, `message = "<${var.seen}>"`)
	l := newLive(t, files{
		"module/main.tf": module["main.tf"] + `variable "seen" {}`,
		"root.hcl": `locals {
  find  = ["--terragrunt-quiet", "sh", "-c", "find . -type f -name '*.txt' | sort | xargs"]
  above = run_cmd(local.find...)
  top   = get_parent_terragrunt_dir()
}`,
		"live/app/terragrunt.hcl": `include "root" {
  path   = find_in_parent_folders("root.hcl")
  expose = true
}
terraform { source = "../../module" }
inputs = { seen = join(",", [
  include.root.locals.above,
  run_cmd("--terragrunt-no-cache", "--terragrunt-quiet", "find", "${get_terragrunt_dir()}/hosts", "-type", "f"),
  run_cmd("sh", "-c", "pwd -P | cksum"),
  run_cmd("sh", "-c", "cksum <terragrunt.hcl"),
  run_cmd("git", "status", "--porcelain", "../../root.hcl", "../../module"),
  try(run_cmd("false"), "failed"),
  md5(join(" ", [get_terragrunt_dir(), get_repo_root(), include.root.locals.top, find_in_parent_folders("root.hcl")])),
]) }`,
		"live/app/hosts/a.txt": "a",
		"live/json/terragrunt.hcl.json": `{"terraform": {"source": "../../module"},
"inputs": {"seen": "${run_cmd(\"find\", \".\", \"-type\", \"f\")}"}}`,
		"live/broken/terragrunt.hcl": `inputs = { a = run_cmd("sh", "-c", "echo no luck >&2; exit 3") }`,
	})
	l.write(files{"../../../.terraformrc": fmt.Sprintf("provider_installation {\n filesystem_mirror { path = %q }\n}", mirror)})
	l.exec(".", "sh", "-c", "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a")
	l.staysTheSame()

	cmd := exec.CommandContext(t.Context(), "terragrunt", "plan", "--tf-path", terraform, "--tf-forward-stdout")
	cmd.Dir = l.dir
	cmd.Env = l.with("CHECKPOINT_DISABLE=1", "TG_DOWNLOAD_DIR="+filepath.Join(l.home, "download")).env
	output, _ := cmd.CombinedOutput()
	want := regexp.MustCompile(`panic: <.*a\.txt.*>`).Find(output)
	if want == nil {
		t.Fatalf("Terragrunt itself gives:\n%s", output)
	}
	l.must(os.RemoveAll(filepath.Join(l.dir, lockFile)))
	l.echoes(strings.TrimPrefix(strings.ReplaceAll(string(want), l.home, "~"), "panic: "))

	l.dir = filepath.Join(l.top, "live", "json")
	l.echoes("<./terragrunt.hcl.json>")
	l.dir = filepath.Join(l.top, "live", "broken")
	if said := l.run().exits(1).says("no luck").stderr.String(); strings.Contains(said, "__terragrunt") {
		t.Errorf("the error shows another command than the user's:\n%s", said)
	}
}

func TestTerragruntStateInItsCache(t *testing.T) {
	l := newLive(t, files{
		"live/app/terragrunt.hcl": "terraform { source = \"../../module\" }\ninputs = { name = \"demo\" }",
		"module/main.tf": pinned("1.6.0") + `variable "name" {}
variable "unused" { default = 1 }
resource "sample_cluster" "main" { name = var.name }`,
	})
	l.exec("live/app", "terragrunt", "exec", "--", "true")
	copies, _ := filepath.Glob(filepath.Join(l.dir, ".terragrunt-cache", "*", "*", "main.tf"))
	if len(copies) != 1 {
		t.Fatalf("Terragrunt made %q", copies)
	}
	state := filepath.Join(filepath.Dir(copies[0]), "terraform.tfstate")
	l.must(os.WriteFile(state, []byte(demo(t)["terraform.tfstate"]), 0o600))
	l.staysTheSame()

	out := filepath.Join(l.home, "example")
	l.start("reduce", l.dir, "--out", out, "--mirror", mirror).exits(0).says("fails in the same way", "nil pointer")
	if text := read(t, filepath.Join(out, "main.tf")); strings.Contains(text, "unused") {
		t.Errorf("the example was not reduced:\n%s", text)
	}
}

func TestTerragruntWithoutSource(t *testing.T) {
	l := newLive(t, files{
		"live/app/terragrunt.hcl": `generate "versions" {
  path      = "${get_terragrunt_dir()}/versions.tf"
  if_exists = "overwrite"
  contents  = ` + fmt.Sprintf("%q", pinned("1.6.0")) + `
}
generate "stray" {
  path      = "${get_terragrunt_dir()}/../stray.txt"
  if_exists = "overwrite"
  contents  = ""
}`,
		"live/app/versions.tf":       "# overwritten",
		"live/app/main.tf":           "module \"names\" { source = \"../names\" }\nresource \"sample_cluster\" \"main\" { name = \"demo\" }",
		"live/app/terraform.tfstate": demo(t)["terraform.tfstate"],
		"live/names/main.tf":         "",
	})
	l.staysTheSame()
	l.run("--versions", "=1.6.0").exits(0).says("flattenNetwork", "stray.txt was not generated")
}

// Terragrunt hands a unit its inputs as environment variables, which must not reach the unit beside it.
func TestCheckGivesEachTerragruntUnitItsOwnInputs(t *testing.T) {
	unit := func(inputs string) files {
		return files{"terragrunt.hcl": "terraform {\n  source = \"../../module\"\n}\ninputs = " + inputs}
	}
	module := fault("1.0.0", `mode = var.mode`, `message = var.message`, `from = "2.0.0"`)
	module["vars.tf"] = "variable \"mode\" { default = \"none\" }\nvariable \"message\" {}"
	l := newLive(t, suiteOf(map[string]files{
		"module": module,
		"live/a": unit(`{ mode = "error", message = "from a" }`),
		"live/b": unit(`{ mode = "panic", message = "from b" }`),
		"live/c": unit(`{ message = "from c" }`),
	}))
	l.staysTheSame()
	l.dir = filepath.Join(l.top, "live")
	cases, statuses := l.check(2, "--baseline", "1.9.0", "--candidate", "2.0.0", "--jobs", "3")
	want := map[string]report.Status{"a": report.Regressed, "b": report.Regressed, "c": report.Passing}
	if diff := cmp.Diff(want, statuses); diff != "" {
		t.Fatal(diff)
	}
	for _, name := range []string{"a", "b"} {
		if found := cases[name].Bisect; found == nil || !strings.Contains(found.Failure.Message, "from "+name) {
			t.Errorf("%s: got %+v", name, found)
		}
	}
}

func TestTerragruntRefusals(t *testing.T) {
	const unit = "live/app/terragrunt.hcl"
	for name, c := range map[string]struct {
		tree  files
		flags []string
		says  string
	}{
		"a mistake": {files{unit: "\ninputs = { a = local.missing }"}, nil, "my cönfig/live/app/terragrunt.hcl line 2"},
		"a root":    {files{unit: "", "live/app/a/terragrunt.hcl": ""}, nil, "stack of 1 unit"},
		"a cycle":   {files{unit: `dependency "a" { config_path = "." }`}, nil, "form a cycle"},
		"no such CLI": {
			files{unit: `terraform_binary = "no-such-tofu"`, "live/app/main.tf": ""}, nil, "no-such-tofu",
		},
		"mocks are for plans": {files{"live/db/terragrunt.hcl": "", "live/db/main.tf": "", unit: `dependency "db" {
			config_path  = "../db"
			mock_outputs = { id = 1 }
			mock_outputs_allowed_terraform_commands = ["plan"]
		}`}, []string{"--apply"}, "no mock_outputs that apply may use"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLive(t, c.tree)
			l.staysTheSame()
			l.run(c.flags...).exits(1).says(c.says)
		})
	}
}

func TestTerragruntTooOld(t *testing.T) {
	l := newLab(t, files{"terragrunt.hcl": ""})
	l.env = append(l.env, "PATH="+filepath.Join(l.home, "bin"))
	l.write(files{"../bin/terragrunt": "#!/bin/sh\necho '   render-json   Render the config'"})
	l.run().refuses()
}

func TestTerragruntInterrupted(t *testing.T) {
	l := newLive(t, files{"live/app/terragrunt.hcl": `inputs = {
  slow = run_cmd("sh", "-c", "touch \"$HOME/began\"; sleep 600")
}`})
	l.staysTheSame()
	p := l.run()
	l.eventually("Terragrunt has begun", func() bool { _, err := os.Stat(filepath.Join(l.home, "began")); return err == nil })
	l.must(p.cmd.Process.Signal(os.Interrupt))
	p.exits(130)
}
