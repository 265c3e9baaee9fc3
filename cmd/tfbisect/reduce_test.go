package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestReduce(t *testing.T) {
	config := demo(t)
	config["main.tf"] += `
variable "password" { sensitive = true }
resource "sample_token" "unrelated" {
  name     = "a"
  password = var.password
}
data "sample_fault" "other" {
  mode = "none"
}
output "name" { value = sample_cluster.main.name }
`
	config["terraform.tfvars"] = `password = "tfvars-s3cret"`
	l := newLab(t, config)
	out := filepath.Join(l.home, "example")
	args := []string{"reduce", l.dir, "--out", out, "--mirror", mirror, "--bad", "1.7.0"}
	l.start(args...).exits(0).says("Reduced from", "fails in the same way", "terraform.tfstate")
	l.start(args...).refuses()

	var all string
	for path, mode := range l.contents(out) {
		if mode[0] != 'd' {
			all += read(t, path)
		}
	}
	for _, gone := range []string{"s3cret", "sample_fault", "sample_token", "output \"", "zone ="} {
		if strings.Contains(all, gone) {
			t.Errorf("%s is still in the example:\n%s", gone, all)
		}
	}
	l.dir = out
	if r := l.finds("1.2.0 good [1.3.0 1.7.0] good 1.8.0"); r.Start != "1.7.0" || !strings.HasSuffix(r.Failure.Frames[0], ".flattenNetwork") {
		t.Errorf("the example starts at %s with %+v", r.Start, r.Failure)
	}
	shown := l.start("report", out, "--format", "markdown").exits(0).says(`resource "sample_cluster"`, "`terraform.tfstate`")
	if strings.Contains(shown.stdout.String(), "schema_version") {
		t.Errorf("the report holds the state:\n%s", shown.stdout.String())
	}
}

func TestReduceKeepsTheCrashAskedFor(t *testing.T) {
	config := fault("1.6.0", `mode = "panic"`, `message = "first"`)
	config["late.tf"] = "data \"sample_fault\" \"late\" {\nmode = \"other_panic\"\nmessage = \"second\"\ndelay_ms = 300\n}"
	l := newLab(t, config)
	for match, want := range map[string]string{"raiseFault": "main.raiseFault", "raiseOtherFault": "main.raiseOtherFault"} {
		out := filepath.Join(l.home, match)
		l.start("reduce", l.dir, "--out", out, "--mirror", mirror, "--match", match).exits(0)
		r := l.start("run", out, "--mirror", mirror, "--versions", "1.6.0", "--format", "json").exits(0).report()
		if r.Failure.Frames[0] != want || len(r.Failure.Addresses) != 1 {
			t.Errorf("asked for %s, and the example gives %+v", match, r.Failure)
		}
	}
}

// Without the state of what it is named after, the token would be replaced on every release.
func TestAReducedChangeIsStillNotPlannedByAGoodRelease(t *testing.T) {
	config := token("2.1.0", `name = terraform_data.name.id`)
	config["main.tf"] += `resource "terraform_data" "name" {}`
	config["terraform.tfstate"] = strings.Replace(config["terraform.tfstate"], `"resources":[`, `"resources":[
		{"mode": "managed", "type": "terraform_data", "name": "name",
		 "provider": "provider[\"terraform.io/builtin/terraform\"]", "instances": [{"attributes": {"id": "a"}}]},`, 1)
	l := newLab(t, config)
	out := filepath.Join(l.home, "example")
	l.start("reduce", l.dir, "--out", out, "--mirror", mirror, "--fail-on", "replace").exits(0)
	l.dir = out
	l.finds("2.0.0 good [2.1.0 2.1.0] bounded -", "--fail-on", "replace", "--versions", "<= 2.1.0")
}
