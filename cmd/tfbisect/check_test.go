package main

import (
	"encoding/json"
	"encoding/xml"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

func suiteOf(cases map[string]files) files {
	all := files{}
	for name, config := range cases {
		for file, text := range config {
			all[filepath.Join(name, file)] = text
		}
	}
	return all
}

func (l *lab) check(code int, flags ...string) (map[string]report.Case, map[string]report.Status) {
	l.Helper()
	var check report.Check
	p := l.start(append([]string{"check", l.dir, "--mirror", mirror, "--format", "json"}, flags...)...).exits(code)
	l.must(json.Unmarshal([]byte(p.stdout.String()), &check))
	cases, statuses := map[string]report.Case{}, map[string]report.Status{}
	for _, c := range check.Cases {
		cases[c.Name], statuses[c.Name] = c, c.Status
	}
	return cases, statuses
}

func TestCheck(t *testing.T) {
	options := fault("1.0.0", `mode = var.mode`, `message = "x"`, `from = "2.0.0"`)
	options["vars.tf"], options["tfbisect.hcl"] = `variable "mode" {}`, "\ufeffvars = { mode = \"error\" }\r\n"
	l := newLab(t, suiteOf(map[string]files{
		"passes":      fault("1.0.0", `mode = "none"`),
		"crashes":     fault("1.0.0", `mode = "panic"`, `message = "x"`, `from = "2.1.0"`),
		"errors":      options,
		"replaces":    token("1.0.0", `name = "a"`),
		"repaired":    {"main.tf": pinned("1.0.0") + `resource "sample_host" "a" { name = "a" }`},
		"still":       fault("1.0.0", `mode = "panic"`, `message = "x"`),
		"broken":      {"main.tf": "resource {"},
		"bad options": {"main.tf": pinned("1.0.0"), "tfbisect.hcl": "allow_writes = true"},
		"_modules":    {"main.tf": "not a case"},
	}))
	cases, statuses := l.check(2, "--candidate", "2.2.0", "--baseline", "1.9.0")
	if diff := cmp.Diff(map[string]report.Status{
		"passes": report.Passing, "crashes": report.Regressed, "errors": report.Regressed, "replaces": report.Regressed,
		"repaired": report.Fixed, "still": report.StillFailing, "broken": report.Untestable, "bad options": report.Untestable,
	}, statuses); diff != "" {
		t.Fatal(diff)
	}
	for name, want := range map[string]string{"crashes": "2.1.0", "errors": "2.0.0", "replaces": "2.1.0"} {
		if got := cases[name].Bisect; got == nil || *got.Introduced != want {
			t.Errorf("%s: got %+v, want it introduced in %s", name, got, want)
		}
	}
	if got := cases["replaces"].Reason; !strings.Contains(got, "sample_token.a must be replaced") {
		t.Errorf("the replacement is not named: %s", got)
	}

	// The check is later than its searches, each of which its case's directory finds.
	for _, format := range []string{"text", "markdown", "junit"} {
		l.start("report", "--format", format).exits(0).says("regressed", "bad options", "sample_token.a must be replaced")
	}
	crashes := filepath.Join(l.dir, "crashes")
	if r := l.start("report", crashes, "--format", "json").exits(0).report(); r.Run != cases["crashes"].Bisect.Run {
		t.Errorf("got %+v", r)
	}
	l.start("report", crashes, "--format", "junit").refuses()
	l.start("report", filepath.Join(l.dir, "passes")).refuses()

	// Two shards hold every case once, and a broken case fails the job.
	_, first := l.check(1, "--candidate", "1.2.0", "--shard", "1/2")
	second, _ := l.check(1, "--candidate", "1.2.0", "--shard", "2/2")
	for name := range statuses {
		if _, inSecond := second[name]; inSecond == (first[name] != "") {
			t.Errorf("%s is in both shards or neither", name)
		}
	}
	if got := second["still"].Baseline; got != "1.1.0" {
		t.Errorf("the default baseline is %q", got)
	}
}

func localBuild(v string) string {
	platform := runtime.GOOS + "_" + runtime.GOARCH
	return filepath.Join(mirror, "registry.terraform.io/hashicorp/sample", v, platform, "terraform-provider-sample_v"+v)
}

func TestCheckALocalBuild(t *testing.T) {
	l := newLab(t, suiteOf(map[string]files{"replaces": token("1.0.0", `name = "a"`)}))
	if cases, _ := l.check(2, "--candidate", localBuild("2.1.0")); cases["replaces"].Baseline != "3.0.0" || cases["replaces"].Bisect != nil {
		t.Errorf("got %+v", cases)
	}
	var junit struct {
		Cases []struct {
			Name string `xml:"name,attr"`
		} `xml:"testsuite>testcase"`
	}
	p := l.start("check", l.dir, "--mirror", mirror, "--candidate", localBuild("2.4.0"), "--format", "junit").exits(0)
	if err := xml.Unmarshal([]byte(p.stdout.String()), &junit); err != nil || len(junit.Cases) != 1 || junit.Cases[0].Name != "replaces" {
		t.Errorf("got %+v, %v", junit, err)
	}
	if again := l.start("report", l.dir, "--format", "junit").exits(0); again.stdout.String() != p.stdout.String() {
		t.Errorf("the saved check is %s", again.stdout.String())
	}
}
