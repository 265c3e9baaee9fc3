package main

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

// faulty is a data source that misbehaves from one release until another.
func faulty(name, mode, message, from, until string) string {
	return fmt.Sprintf("data \"sample_fault\" %q {\nmode = %q\nmessage = %q\nfrom = %q\nuntil = %q\n}\n", name, mode, message, from, until)
}

func wantNote(t *testing.T, r *report.Report, phrase string) {
	t.Helper()
	if !strings.Contains(strings.Join(r.Notes, "\n"), phrase) {
		t.Errorf("no note says %q: %q", phrase, r.Notes)
	}
}

func TestSeveralSymptoms(t *testing.T) {
	l := newLab(t, files{
		"main.tf": pinned("~> 1.4.0") + faulty("a", "error", "always there", "1.0.0", "") +
			faulty("b", "error", "a regression", "1.4.0", "1.6.0") + `module "m" { source = "../m" }`,
		"../m/main.tf": strings.Replace(pinned("2.1.0"), "hashicorp/", "example.com/acme/", 1) +
			faulty("c", "error", "shelf is full", "2.1.0", "2.3.0"),
	})
	r := l.finds("1.3.0 good [1.4.0 1.5.1] good 1.6.0")
	if *r.Pin != ">= 1.6.0, < 2.0.0" || r.PinRelease != "1.9.0" || len(r.Also) != 2 {
		t.Fatalf("got pin %s for %s, and %d more findings", *r.Pin, r.PinRelease, len(r.Also))
	}
	wantNote(t, r, "the run still fails: always there")
	if other := r.Also[0]; other.Subject != "example.com/acme/sample" || *other.Introduced != "2.1.0" || *other.Fixed != "2.3.0" ||
		other.Failure.Addresses[0] != "module.m.data.sample_fault.c" || other.PinFiles[0].File != "../m/main.tf" {
		t.Errorf("got %+v", other)
	}
	if constant := r.Also[1]; constant.Outcome != report.Everywhere || !strings.Contains(strings.Join(constant.Next, ""), "--core") {
		t.Errorf("got %+v", constant)
	}
	l.start("report").exits(0).says("Edit main.tf:3", "Also: example.com/acme/sample fails during plan", "../m/main.tf:3")
}

func TestLikeReadsStdinAndPicksItsError(t *testing.T) {
	l := newLab(t, files{"main.tf": pinned("1.4.0") + faulty("a", "error", "quota is low", "1.4.0", "1.5.0") +
		faulty("b", "error", "shelf is full", "1.3.0", "1.5.1")})
	message := l.finds("1.2.0 good [1.3.0 1.5.0] good 1.5.1", "--match", "shelf is", "--versions", "< 1.7.0").Failure.Message
	p := l.prepare("run", l.dir, "--mirror", mirror, "--format", "json", "--versions", "< 1.7.0", "--like", "-")
	p.cmd.Stdin = strings.NewReader("Error: " + message)
	if r := p.begin().exits(0).report(); *r.Introduced != "1.3.0" || len(r.Also) != 1 || *r.Also[0].Introduced != "1.4.0" {
		t.Errorf("got %+v", r)
	}
}

func TestAPIThatChangesStopsTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		first, then int
		more        string
	}{
		"an outage ends": {http.StatusInternalServerError, http.StatusOK, ""},
		"the object is deleted": {http.StatusOK, http.StatusNotFound,
			"data \"sample_fault\" \"f\" {\nmode = \"panic\"\ndepends_on = [sample_queue.q]\n}"},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(map[bool]int{true: c.first, false: c.then}[requests.Add(1) <= 4])
			}))
			t.Cleanup(api.Close)
			l := newLab(t, files{
				"main.tf": pinned("1.9.0") + fmt.Sprintf("provider \"sample\" { endpoint = %q }\n", api.URL) +
					"resource \"sample_queue\" \"q\" { name = \"q\" }\n" + c.more,
				"terraform.tfstate": stateOf("sample_queue.q", `{"id":"q","name":"q"}`),
			})
			r := l.run("--jobs", "1").exits(1).says("changed during the search").report()
			if r.Outcome != report.Stopped || !r.WorldChanged || r.Pin != nil || r.Introduced != nil {
				t.Errorf("got %+v", r)
			}
			l.run("--jobs", "1", "--resume").exits(1).says("its verdicts do not hold")
		})
	}
}

func TestChangeIsShown(t *testing.T) {
	l := newLab(t, token("2.2.0", `name = "a"`))
	miss := l.run().exits(2).report()
	if !strings.HasSuffix(miss.Next[0], "--fail-on replace --mirror "+mirror) {
		t.Errorf("the first step is %q", miss.Next[0])
	}
	l.start("report").exits(0).says("The plan succeeds with hashicorp/sample 2.2.0, but wants to replace sample_token.a.",
		"format = null -> ", "# forces replacement")

	l.write(files{"main.tf": pinned("2.4.0") + "resource \"sample_token\" \"a\" {\nname = \"a\"\npassword = \"new-s3cret\"\n}\n" +
		`output "format" { value = lookup(sample_token.a, "format", "none") }`})
	l.write(files{"terraform.tfstate": strings.Replace(stateOf("sample_token.a", `{"id":"sample","name":"a","password":"old-s3cret"}`),
		`"outputs":{}`, `"outputs":{"format":{"value":"none","type":"string"}}`, 1)})
	p := l.run("--fail-on", "change", "--versions", ">= 2.0.0").exits(0)
	r := p.report()
	if *r.Introduced != "2.1.0" || !slices.Contains(r.Failure.Addresses, "output.format") || strings.Contains(p.stdout.String(), "s3cret") {
		t.Errorf("got %s", p.stdout.String())
	}
	// The new password is the user's own edit, which every release plans.
	if len(r.Also) != 1 || r.Also[0].LastGood != nil || r.Also[0].Changes[0].Attributes[0].Path != "password" {
		t.Errorf("got %s", p.stdout.String())
	}
}

func TestSchemaThatDoesNotLoadIsSearched(t *testing.T) {
	l := newLab(t, fault("1.4.0", `mode = "none"`))
	l.env = append(l.env, "SAMPLE_BROKEN_SCHEMA=1.3.0,1.5.0")
	if r := l.finds(windowAnswer); !strings.Contains(r.Failure.Message, "Failed to load plugin schemas") || r.Intermittent != nil {
		t.Errorf("got %+v", r)
	}
}

// Only Terraform 1.12 and later read the identity, but the answer is the same under any.
func TestIdentityDoesNotHideOlderReleases(t *testing.T) {
	config := fault("2.2.0", `mode = "panic"`, `message = "x"`, `from = "2.1.0"`)
	config["bucket.tf"] = `resource "sample_bucket" "b" { name = "b" }`
	config["terraform.tfstate"] = strings.Replace(stateOf("sample_bucket.b", `{"id":"b","name":"b"}`),
		`"schema_version":0`, `"schema_version":0,"identity_schema_version":0,"identity":{"name":"b","region":"north"}`, 1)
	newLab(t, config).finds("2.0.0 good [2.1.0 2.3.0] bounded -", "--versions", "< 2.4.0")
}

func TestAllFindsAFailureThatThePinLacks(t *testing.T) {
	l := newLab(t, fault("1.2.0", `mode = "panic"`, `message = "x"`, `from = "1.4.0"`, `until = "1.5.0"`))
	if r := l.finds("1.3.0 good [1.4.0 1.4.0] good 1.5.0", "--all", "--versions", "< 1.7.0"); !r.Exhaustive {
		t.Errorf("got %+v", r.Probes)
	}
	if r := l.finds("1.3.0 good [1.4.0 1.4.0] bounded -", "--bad", "latest", "--versions", "< 1.5.0"); r.Start != "1.4.0" {
		t.Errorf("started at %s", r.Start)
	}
}

func TestMirrorWithAGapSaysSo(t *testing.T) {
	l := newLab(t, fault("1.4.0", `mode = "panic"`, `message = "x"`, `from = "1.3.0"`))
	l.source = []string{"--mirror", filepath.Join(l.home, "sparse")}
	l.must(testbed.Mirror(l.source[1], "registry.terraform.io/hashicorp/sample", "1.1.0", "1.4.0"))
	wantNote(t, l.finds("1.1.0 good [1.4.0 1.4.0] none -"), "nothing between 1.1.0 and 1.4.0")
}

func TestErrorsOfTerraformItselfCarryTheirModule(t *testing.T) {
	l := newLab(t, files{
		"main.tf":   `module "net" { source = "./m" }`,
		"m/main.tf": pinned("1.5.1") + "resource \"sample_cluster\" \"c\" {\nname = \"c\"\nzone = \"z\"\n}",
	})
	if r := l.finds("1.4.0 good [1.5.0 1.5.1] good 1.6.0"); !slices.Equal(r.Failure.Addresses, []string{"module.net.sample_cluster.c"}) {
		t.Errorf("got %+v", r.Failure)
	}
}

func TestScriptsOutputIsJudgedAndShown(t *testing.T) {
	l := newLab(t, demo(t))
	r := l.finds(demoAnswer, "--script", "terraform plan 2>&1", "--match", "flattenNetwork")
	if p := probeOf(r, "1.5.1"); p.Verdict != bisect.Untestable || !strings.Contains(r.ScriptOutput, "plugin crashed") {
		t.Errorf("got %+v, and the output %q", p, r.ScriptOutput)
	}
	l.finds("1.5.1 good [1.6.0 1.6.0] good 1.7.0", "--script", `echo "on $TFBISECT_VERSION"; [ $TFBISECT_VERSION != 1.6.0 ]`)
	l.start("report").exits(0).says("The script printed:", "on 1.6.0")
	l.run("--terraform", l.wrap("echo 'no version is set' >&2; exit 1")).exits(1).says("It printed:", "no version is set")
}

func TestCheckSeesANewErrorAndAnUntestedCase(t *testing.T) {
	l := newLab(t, suiteOf(map[string]files{
		"worse": {"main.tf": pinned("1.4.0") + faulty("a", "error", "old", "1.0.0", "") + faulty("b", "error", "young", "1.5.1", "")},
		"typo":  {"main.tf": pinned("1.4.0") + `resource "sample_token" "t" { name = var.absent }`},
	}))
	cases, statuses := l.check(2, "--candidate", "1.6.0", "--baseline", "1.4.0")
	if statuses["worse"] != report.Regressed || *cases["worse"].Bisect.Introduced != "1.5.1" || statuses["typo"] != report.Untestable {
		t.Errorf("got %+v", cases)
	}
}

func TestReduceKeepsTheRegressionAndItsScript(t *testing.T) {
	l := newLab(t, files{
		"main.tf":  pinned("1.4.0") + faulty("a", "error", "always there", "1.0.0", "") + faulty("b", "error", "a regression", "1.4.0", ""),
		"check.sh": "#!/bin/sh\n! terraform plan 2>&1 | grep -q 'always there'\n",
	})
	for kept, flags := range map[string][]string{"a regression": nil, "always there": {"--script", "./check.sh"}} {
		out := filepath.Join(l.home, kept)
		l.start(append([]string{"reduce", l.dir, "--out", out, "--mirror", mirror}, flags...)...).exits(0)
		text := read(t, filepath.Join(out, "main.tf"))
		if _, err := os.Stat(filepath.Join(out, "check.sh")); !strings.Contains(text, kept) ||
			strings.Count(text, "sample_fault") != 1 || (err == nil) != (flags != nil) {
			t.Errorf("%q: the script gives %v, and the example is\n%s", flags, err, text)
		}
	}
}

func TestReportDefaultsToThisDirectorysRun(t *testing.T) {
	l := newLab(t, files{
		"one/main.tf": pinned("1.6.0") + faulty("f", "panic", "mine", "", ""),
		"two/main.tf": pinned("1.6.0") + faulty("f", "panic", "confidential", "", ""),
		"top/keep":    "", "none/keep": "",
	})
	in := func(dir string, args ...string) *process {
		p := l.prepare(args...)
		p.cmd.Dir = filepath.Join(l.dir, dir)
		return p.begin().exits(0)
	}
	in("top", "run", "../one", "--mirror", mirror, "--versions", "1.6.0")
	in("two", "run", "--mirror", mirror, "--versions", "1.6.0")
	for _, dir := range []string{"top", "one"} {
		if p := in(dir, "report").says("panic: mine"); p.stderr.String() != "" {
			t.Errorf("in %s: %s", dir, p.stderr.String())
		}
	}
	if warning := in("none", "report").says("confidential").stderr.String(); !strings.Contains(warning, filepath.Join(l.dir, "two")) {
		t.Errorf("another directory's run is shown with %q", warning)
	}
	in("none", "cache").says(filepath.Join(l.dir, "one"), "hashicorp/sample crashes during plan")
}

func TestSchemasSecretIsInNoStreamAndNoFile(t *testing.T) {
	l := newLab(t, files{
		"main.tf":           pinned("1.6.0") + "resource \"sample_fault\" \"f\" {\nmode = \"leak\"\nlifecycle { ignore_changes = all }\n}",
		"terraform.tfstate": stateOf("sample_fault.f", `{"id":"sample","mode":"leak","phrase":"correct-horse"}`),
	})
	p := l.run("--versions", "1.6.0", "--verbose").exits(0).says("[1.6.0] panic: ")
	text := p.stdout.String() + p.stderr.String()
	l.must(filepath.WalkDir(l.cache, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text += read(t, path)
		}
		return err
	}))
	if strings.Contains(text, "correct-horse") {
		t.Errorf("the phrase shows in:\n%s", text)
	}
}

func TestSensitiveVariableThatAScriptGivesIsMasked(t *testing.T) {
	config := fault("1.6.0", `mode = "error"`, `message = "${var.a} ${var.b} end"`)
	config["vars.tf"] = "variable \"a\" {\nsensitive = true\ndefault = null\n}\nvariable \"b\" {\nsensitive = true\ndefault = null\n}"
	config["prod.tfvars"], config["plan.sh"] = `a = "file-s3cret"`, "#!/bin/sh\nterraform plan -var-file=prod.tfvars \"$@\"\n"
	p := newLab(t, config).run("--versions", "1.6.0", "--script", "./plan.sh -var 'b=flag s3cret'").exits(0).says(" end")
	if text := p.stdout.String() + p.stderr.String(); strings.Contains(text, "s3cret") {
		t.Error(text)
	}
}

func TestReleaseThatDoesNotLoadMakesNoWordASecret(t *testing.T) {
	l := newLab(t, token("2.2.0", `name = "a"`))
	if r := l.finds("2.0.0 good [2.1.0 2.2.0] bounded -", "--fail-on", "replace", "--all", "--versions", "< 2.3.0"); r.Failure.Addresses[0] != "sample_token.a" {
		t.Errorf("got %+v", r.Failure)
	}
}
