package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReportCarriesTheReducedConfiguration(t *testing.T) {
	config := fault("1.6.0", `mode = "panic"`, `message = "boom"`, `from = "1.6.0"`)
	config["more.tf"] = `resource "sample_token" "unrelated" { name = "a" }`
	l := newLab(t, config)
	versions := []string{"--versions", ">= 1.5.0, <= 1.6.0"}
	if r := l.run(versions...).exits(0).report(); r.Example != nil {
		t.Errorf("nothing was reduced, yet there is the example %+v", r.Example)
	}
	l.start("reduce", l.dir, "--out", filepath.Join(l.home, "example"), "--mirror", mirror).exits(0)
	l.start("report", l.dir, "--format", "markdown").exits(0).
		says("```hcl\nterraform {", `data "sample_fault"`, "terraform init\nterraform plan\n", "tfbisect run .\n")

	// What the report shows is enough to have the failure.
	shown := l.start("report", l.dir, "--format", "json").exits(0).report().Example
	original := l.dir
	l.dir = filepath.Join(l.home, "pasted")
	l.must(os.Mkdir(l.dir, 0o755))
	for _, f := range shown.Files {
		l.write(files{f.Name: f.Text})
		if strings.Contains(f.Text, "unrelated") {
			t.Errorf("%s is not reduced:\n%s", f.Name, f.Text)
		}
	}
	if r := l.run(versions...).exits(0).report(); r.Failure.Frames[0] != "main.raiseFault" || r.Example != nil {
		t.Errorf("another directory with the example's text gives %+v and the example %+v", r.Failure, r.Example)
	}

	l.dir = original
	if r := l.run(append(versions, "--resume")...).exits(0).report(); r.Example == nil {
		t.Error("a later run of the same failure has no example")
	}
}
