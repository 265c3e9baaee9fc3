package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

// echoing is a configuration whose crash shows the values of its variables, each of which has a default.
func echoing(names ...string) files {
	var declared, used []string
	for _, name := range names {
		declared = append(declared, fmt.Sprintf("variable %q { default = \"default\" }\n", name))
		used = append(used, "var."+name)
	}
	config := fault("1.6.0", `mode = "panic"`, `from = "1.0.0"`, `message = jsonencode([`+strings.Join(used, ", ")+`])`)
	config["variables.tf"] = strings.Join(declared, "")
	return config
}

// with returns the lab with more in its environment.
func (l *lab) with(env ...string) *lab {
	other := *l
	other.env = slices.Concat(l.env, env)
	return &other
}

// echoes demands the values that the configuration's crash shows.
func (l *lab) echoes(want string, flags ...string) *process {
	l.Helper()
	p := l.run(slices.Concat([]string{"--versions", "=1.6.0"}, flags)...).exits(0)
	if got := p.report().Failure.Message; got != "panic: "+want {
		l.Errorf("%q: got %s, want %s", flags, got, want)
	}
	return p
}

// plain runs Terraform itself in the configuration's directory.
func (l *lab) plain(args ...string) (string, error) {
	cmd := exec.CommandContext(l.Context(), terraform, args...)
	cmd.Dir = l.dir
	cmd.Env = append(slices.Clip(l.env), "CHECKPOINT_DISABLE=1")
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (l *lab) mustInit(mirror string) {
	l.Helper()
	if output, err := l.plain("init", "-upgrade", "-plugin-dir="+mirror); err != nil {
		l.Fatal(output)
	}
}

func TestBuildThatTheLockFileRejects(t *testing.T) {
	l := newLab(t, twoProviders("1.4.0", "1.6.0"))
	own := filepath.Join(l.home, "mirror")
	const bystander = "example.com/acme/sample"
	l.must(testbed.Mirror(own, "registry.terraform.io/hashicorp/sample", "1.4.0", "1.5.0"))
	l.must(testbed.Mirror(own, bystander, "1.6.0", "1.7.0"))
	l.source = []string{"--mirror", own}
	l.mustInit(own)
	l.must(os.RemoveAll(filepath.Join(l.dir, ".terraform")))
	l.write(files{"../old.hcl": read(t, filepath.Join(l.dir, lockFile))})

	build := filepath.Join(own, bystander, "1.6.0", thisPlatform, "terraform-provider-sample_v1.6.0")
	ran := filepath.Join(l.home, "ran")
	l.must(os.Remove(build))
	l.must(os.WriteFile(build, []byte("#!/bin/sh\ntouch "+ran+"\n"), 0o755))
	if _, err := l.plain("init", "-plugin-dir="+own); err == nil {
		t.Fatal("init accepts the build")
	}
	l.must(os.RemoveAll(filepath.Join(l.dir, ".terraform")))

	refusal := []string{bystander + " 1.6.0", "none of the checksums in the lock file"}
	l.run("--provider", "hashicorp/sample").exits(1).says(refusal...)
	l.start("reduce", l.dir, "--mirror", own, "--out", "small").exits(1).says(refusal...)
	l.start("check", l.home, "--mirror", own, "--provider", "hashicorp/sample", "--candidate", "1.5.0").exits(1).says(refusal...)
	l.start("upgrade", l.dir, "--mirror", own).exits(1).says(refusal...)
	l.write(twoProviders("1.5.0", "1.7.0"))
	l.start("upgrade", l.dir, "--mirror", own, "--from", "old.hcl").exits(1).says("the lock file of old.hcl")
	if _, err := os.Stat(ran); err == nil {
		t.Error("the build was run")
	}

	l.write(twoProviders("1.5.0", "1.6.0"))
	l.write(files{
		lockFile: read(t, filepath.Join(l.home, "old.hcl")),
		"../.terraformrc": fmt.Sprintf("provider_installation {\n dev_overrides { %q = %q }\n}",
			bystander, filepath.Join(own, bystander, "1.7.0", thisPlatform)),
	})
	l.run("--provider", "hashicorp/sample").exits(2)
}

func TestCLIArgsRankAsInTerraform(t *testing.T) {
	l := newLab(t, echoing("a", "b", "c", "d", "e"))
	l.write(files{"terraform.tfvars": `a = "auto"`, "my prod.tfvars": `a = "file"`, "../my prod.tfvars": `a = "elsewhere"`})
	l.mustInit(mirror)
	l = l.with(`TF_CLI_ARGS=-var c=all -var d=all -no-color`, "TF_CLI_ARGS_apply=-var e=apply",
		`TF_CLI_ARGS_plan=-var-file="my prod.tfvars" -var 'b=plan' -var=c=plan -out=`+filepath.Join(l.home, "plan"))
	const want = `["file","plan","all","flag","default"]`
	if output, _ := l.plain("plan", "-var", "d=flag"); !strings.Contains(output, want) {
		t.Fatalf("Terraform itself gives:\n%s", output)
	}
	_ = os.Remove(filepath.Join(l.home, "plan"))

	l.echoes(want, "--var", "d=flag").says("The options in TF_CLI_ARGS_plan were used")
	l.echoes(want, "--resume", "--var", "d=flag")
	l.with("TF_CLI_ARGS=-var c=other").run("--resume", "--versions", "=1.6.0", "--var", "d=flag").refuses()
	l.with("TF_CLI_ARGS=-var c=all -var d=all -refresh=false").run("--resume", "--versions", "=1.6.0", "--var", "d=flag").
		refuses()
	l.echoes(`["file","plan","all","all","default"]`, "--script", "terraform plan")
	l.echoes(`["auto","default","all","flag","apply"]`, "--script", "terraform apply", "--var", "d=flag")
	l.start("reduce", l.dir, "--mirror", mirror, "--out", "small").exits(0).says(`["file","plan","all","all","default"]`)
	if _, err := os.Stat(filepath.Join(l.home, "plan")); err == nil {
		t.Error("a plan was written outside the sandbox")
	}
	l.with("TF_CLI_ARGS_apply=-destroy").run("--apply", "--allow-writes", "--reset", "true").refuses()
	l.echoes(`["auto","default","all","all","apply"]`, "--apply")
}

func TestCLIArgsInEveryCommand(t *testing.T) {
	l := newLab(t, files{"main.tf": pinned("1.6.0") + `variable "db_password" {}
data "sample_fault" "it" {
  mode    = "panic"
  message = var.db_password
  from    = "1.7.0"
}
` + faulty("other", "error", "not targeted", "1.0.0", "")})
	l = l.with("TF_CLI_ARGS_plan=-target=data.sample_fault.it -var db_password=s3cret-value")
	l.run("--versions", "=1.6.0").exits(2)
	for _, p := range []*process{
		l.run("--bad", "1.7.0", "--versions", ">= 1.6.0, <= 1.7.0", "--verbose").exits(0),
		l.start("check", l.home, "--mirror", mirror, "--candidate", "1.7.0").exits(2),
		l.start("upgrade", l.dir, "--mirror", mirror).exits(2),
	} {
		if all := p.says("panic: [redacted]").stderr.String() + p.stdout.String(); strings.Contains(all, "s3cret") {
			t.Errorf("%q shows the secret:\n%s", p.cmd.Args[1:], all)
		}
	}
	l.run("--", "plan", "-target=data.sample_fault.other").exits(0).says("not targeted")

	l.write(files{"../issue.md": "```hcl\n" + echoing("a")["main.tf"] + echoing("a")["variables.tf"] + "```\n"})
	l.with("TF_CLI_ARGS=-var a=mine -exclude=a.b").start("run", "issue.md", "--mirror", mirror, "--versions", "=1.6.0",
		"--match", "panic").exits(0).says(`["default"]`)
}

func TestStateFromCLIArgs(t *testing.T) {
	backend, _ := serveStates(t, files{"/app": demo(t)["terraform.tfstate"]})
	l := newLab(t, files{
		"main.tf": demo(t)["main.tf"], "elsewhere.tfstate": demo(t)["terraform.tfstate"],
		"http.hcl": fmt.Sprintf("address = %q", backend+"/app"),
	})
	crashes := func(env ...string) {
		t.Helper()
		l.with(env...).run("--versions", "=1.6.0").exits(0).says("flattenNetwork")
	}
	crashes("TF_CLI_ARGS_plan=-state=elsewhere.tfstate", "TF_CLI_ARGS_init=-backend-config=path=unused")
	l.write(files{"backend.tf": "terraform {\n backend \"local\" {}\n}"})
	crashes("TF_CLI_ARGS_init=-backend-config=path=elsewhere.tfstate")
	l.write(files{"backend.tf": "terraform {\n backend \"http\" {}\n}"})
	l.source = nil
	crashes("TF_CLI_ARGS_init=-upgrade -backend-config http.hcl -plugin-dir="+mirror, "TF_CLI_ARGS_plan=-state=unused")
}

func TestHostedWorkspaceVariables(t *testing.T) {
	if runtime.GOOS != "linux" {
		testbed.Skip(t, "this test needs Linux, as Go reads SSL_CERT_FILE only there")
	}
	variable := func(category, key, value, more string) string {
		return fmt.Sprintf(`{"attributes":{"category":%q,"key":%q,"value":%q%s}}`, category, key, value, more)
	}
	list := func(items ...string) string { return `{"data":[` + strings.Join(items, ",") + "]}" }
	api := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := map[string]string{
			"/.well-known/terraform.json":               `{"tfe.v2":"/api/"}`,
			"/api/organizations/org/workspaces/app":     `{"data":{"id":"ws-1","attributes":{"execution-mode":"remote"}}}`,
			"/api/organizations/org/workspaces/here":    `{"data":{"id":"ws-1","attributes":{"execution-mode":"local"}}}`,
			"/api/organizations/org/workspaces/private": `{"data":{"id":"ws-2","attributes":{"execution-mode":"agent"}}}`,
			"/api/organizations/org/workspaces/options": `{"data":{"id":"ws-3","attributes":{"execution-mode":"remote"}}}`,
			"/api/workspaces/ws-3/vars":                 list(variable("env", "TF_CLI_ARGS_plan", "-var a=options", "")),
			"/api/workspaces/ws-1/varsets":              list(`{"id":"set-1","attributes":{"priority":true}}`),
			"/api/varsets/set-1/relationships/vars":     list(variable("terraform", "c", "priority", "")),
			"/api/workspaces/ws-1/vars": list(
				variable("terraform", "a", "%{stored}", ""), variable("terraform", "b", `{ n = [1] }`, `,"hcl":true`),
				variable("env", "TF_VAR_d", "env", ""), variable("terraform", "e", "", `,"sensitive":true`),
				variable("terraform", "undeclared", "", `,"sensitive":true`), variable("env", "SOME_REGION", "north", "")),
		}[r.URL.Path]
		if r.Method != http.MethodGet {
			t.Errorf("the API saw %s %s", r.Method, r.URL)
		}
		if body == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(api.Close)
	l := newLab(t, echoing("a", "b", "c", "d", "e"))
	host := strings.TrimPrefix(api.URL, "https://")
	l.write(files{
		"cloud.tf":         "terraform {\n cloud {\n hostname = \"" + host + "\"\n organization = \"org\"\n }\n}",
		"terraform.tfvars": "a = \"auto\"\ne = \"auto\"", "../state": stateOf(),
		"../ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw})),
	})
	l = l.with("SSL_CERT_FILE="+filepath.Join(l.home, "ca.pem"), "TF_WORKSPACE=app")
	const local = `["auto","default","default","default","auto"]`
	l.run("--state", "state", "--var", "b=1").refuses()
	l.with("TF_FORCE_LOCAL_BACKEND=1").echoes(local, "--state", "state")

	l.write(files{"../.terraformrc": fmt.Sprintf(`credentials %q { token = "t" }`, host)})
	l.run().refuses()
	const stored = `["%{stored}",{"n":[1]},"priority","env","[redacted]"]`
	l.with("TF_VAR_e=given-by-hand").echoes(stored, "--var", "c=flag").says("SOME_REGION", "priority variable set")
	l.echoes(stored, "--state", "state", "--var", "e=given-by-hand")
	l.echoes(local, "--workspace", "here")
	l.run("--workspace", "private").refuses()
	l.run("--workspace", "options").refuses()
	l.with("TF_CLI_ARGS_plan=-var a=options").echoes(strings.Replace(local, "auto", "options", 1), "--workspace", "options")
}

func TestResumeNoticesAnEditedScript(t *testing.T) {
	l := newLab(t, files{
		"main.tf": pinned("1.6.0"), "../tools/lib.sh": "code=1", "../tools/log": "",
		"../tools/check.sh": "#!/bin/sh\n. \"$(dirname \"$0\")/lib.sh\"\necho ran >>\"$1\"\nexit $code",
	})
	run := func(more ...string) *process {
		script := "tools/check.sh " + filepath.Join(l.home, "tools", "log")
		return l.run(slices.Concat([]string{"--versions", "=1.6.0", "--script", script}, more)...)
	}
	run().exits(0)
	run("--resume").exits(0).says("come from the earlier part")
	l.write(files{"../tools/log": "edited"})
	// A file's time is coarse, and this one must not pass for that of the run's last write.
	l.must(os.Chtimes(filepath.Join(l.home, "tools", "log"), time.Time{}, time.Now().Add(time.Minute)))
	run("--resume").refuses()
	run().exits(0)
	l.write(files{"../tools/lib.sh": "code=0"})
	run("--resume").refuses()
	l.write(files{"../tools/lib.sh": "code=1"})

	// An earlier release kept no record of the files.
	records, err := filepath.Glob(filepath.Join(l.cache, "runs", "*", "scripts.json"))
	l.must(err)
	for _, record := range records {
		l.must(os.Remove(record))
	}
	run("--resume").exits(0).says("come from the earlier part")
	l.write(files{"../tools/check.sh": "#!/bin/sh\nexit 0"})
	run("--resume").refuses()
}
