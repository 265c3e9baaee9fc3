package main

import (
	"archive/zip"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// record initialises the configuration, runs a failing command under `tfbisect record`, and returns the recording.
func (l *lab) record(command ...string) string { return l.recordExiting(1, command...) }

func (l *lab) recordExiting(code int, command ...string) string {
	l.Helper()
	initialise := exec.Command(terraform, "-chdir="+l.dir, "init", "-plugin-dir="+mirror)
	initialise.Env = append(slices.Clone(l.env), "CHECKPOINT_DISABLE=1")
	if output, err := initialise.CombinedOutput(); err != nil {
		l.Fatalf("%v\n%s", err, output)
	}
	file := filepath.Join(l.home, "failure.tfrec")
	l.env = append(l.env, "CHECKPOINT_DISABLE=1")
	record := []string{"record", "--provider", "sample", "--out", file, "--", terraform, "-chdir=" + l.dir}
	l.start(append(record, command...)...).
		exits(code).
		says("holds secrets")
	return file
}

// leaveWith takes away the API, the configuration and the credentials, and makes a recording the thing to run.
func (l *lab) leaveWith(file string, c *cloud) {
	c.Close()
	l.must(os.RemoveAll(l.dir))
	l.env = slices.DeleteFunc(l.env, func(entry string) bool { return strings.Contains(entry, "LEAK") })
	l.dir = file
}

// unzipped is the names and the text of a recording's entries.
func (l *lab) unzipped(file string) string {
	archive, err := zip.OpenReader(file)
	l.must(err)
	defer func() { _ = archive.Close() }()
	var text strings.Builder
	for _, entry := range archive.File {
		content, err := entry.Open()
		l.must(err)
		text.WriteString("\n" + entry.Name + "\n")
		_, err = io.Copy(&text, content)
		l.must(err)
	}
	return text.String()
}

// oddAmongOthers crashes in the read that follows a write, in a module, once another topic has been made.
var oddAmongOthers = files{
	"../modules/odd/main.tf": "terraform {\n  required_providers {\n    sample = { source = \"hashicorp/sample\" }\n  }\n}\n" +
		"variable \"password\" {}\nresource \"sample_topic\" \"it\" {\n  name = \"odd\"\n  password = var.password\n}\n",
	"more.tf": "variable \"password\" { sensitive = true }\nvariable \"name\" {}\n" +
		"resource \"sample_topic\" \"other\" { name = var.name }\n" +
		"module \"odd\" {\n  source = \"../modules/odd\"\n  password = var.password\n  depends_on = [sample_topic.other]\n}\n",
}

func TestRecordOnceAndBisectAnywhere(t *testing.T) {
	l := newLab(t, oddAmongOthers)
	c := l.newCloud("")
	l.env = append(l.env, "TF_VAR_password=LEAK-password")
	file := l.record("apply", "-auto-approve", "-var", "name=unrelated", "-parallelism=1")
	if requests, writes := c.counts(); requests != 8 || writes != 2 {
		t.Errorf("the API got %d requests and %d writes, which are not those of one apply", requests, writes)
	}
	if text := l.unzipped(file); strings.Contains(text, clientSecret) || strings.Contains(text, issuedToken) {
		t.Errorf("the recording holds a credential:\n%s", text)
	}
	l.leaveWith(file, c)

	// Releases before 1.6.0 send the PUT with another body. From 1.8.0 on, the other topic's read asks for more.
	r := l.finds(applyAnswer, "--all", "--versions", ">= 1.3.0, <= 1.8.0")
	if !r.Replayed || r.Command != "apply" || !strings.Contains(r.Failure.Frames[0], "countShards") {
		t.Errorf("got %+v", r)
	}
	if p := probeOf(r, "1.8.0"); p.Verdict != bisect.Untestable || p.Cause != trial.NotRecorded ||
		!strings.Contains(p.Reason, "/unrelated/tags") {
		t.Errorf("got %+v", p)
	}
	l.start("report", "--format", "markdown").exits(0).says("must not be posted", "not checked against the API")
	l.run("--resume", "--all", "--versions", ">= 1.3.0, <= 1.8.0").exits(0).says("earlier part of run")
}

func TestRecordingsAsCases(t *testing.T) {
	l := newLab(t, nil)
	c := l.newCloud(`data "sample_topic" "it" { name = "odd" }`, "odd")
	file, cases := l.record("plan"), filepath.Join(l.home, "cases")
	l.must(os.Mkdir(cases, 0o700))
	l.must(os.Rename(file, filepath.Join(cases, "shards.tfrec.zip")))
	l.leaveWith(filepath.Join(cases, "shards.tfrec.zip"), c)
	check := func(baseline, candidate string) *process {
		return l.start("check", cases, "--mirror", mirror, "--baseline", baseline, "--candidate", candidate, "--format", "json")
	}
	check("1.6.0", "1.7.0").exits(0).says(`"status": "fixed"`, `"replayed": true`)
	check("1.8.0", "1.9.0").exits(0).says(`"status": "passing"`, "/odd/tags")
	check("1.3.0", "1.6.0").exits(2).says(`"status": "regressed"`, `"introduced": "1.4.0"`)
	check("1.9.0", "2.0.0").exits(1).says(`"status": "untestable"`, "/limits")
	r := l.finds("1.3.0 good [1.4.0 1.6.0] good 1.7.0", "--all", "--versions", ">= 1.3.0, <= 2.0.0")
	if late, early := probeOf(r, "1.8.0"), probeOf(r, "2.0.0"); late.Cause != trial.EndOfRecording ||
		early.Cause != trial.NotRecorded {
		t.Errorf("got %+v and %+v", late, early)
	}
}

func TestARecordingOfNothingTestsNothing(t *testing.T) {
	l := newLab(t, files{"more.tf": `resource "sample_topic" "it" { name = "odd" }`})
	c := l.newCloud("")
	l.leaveWith(l.record("apply"), c) // nobody types yes
	cases := filepath.Join(l.home, "cases")
	l.must(os.Mkdir(cases, 0o700))
	l.run().exits(1).says("was cancelled")
	l.must(os.Rename(l.dir, filepath.Join(cases, "declined.tfrec")))
	l.start("check", cases, "--mirror", mirror, "--baseline", "1.3.0", "--candidate", "1.4.0").
		exits(1).says("untestable", "stopped behind the fence at GET")
}

// forge writes a recording of an apply, as a stranger might.
func (l *lab) forge(config files, edit func(*recording.Manifest)) {
	top := l.TempDir()
	for name, text := range config {
		l.must(os.MkdirAll(filepath.Dir(filepath.Join(top, "c", name)), 0o700))
		l.must(os.WriteFile(filepath.Join(top, "c", name), []byte(text), 0o700))
	}
	m := recording.Manifest{Command: "apply", Dir: "c", Workspace: "default"}
	m.CLI = recording.CLI{Version: "1.11.4", Tofu: strings.Contains(filepath.Base(terraform), "tofu")}
	if edit != nil {
		edit(&m)
	}
	l.dir = filepath.Join(l.home, "forged.tfrec")
	l.must(
		recording.Write(
			l.dir,
			recording.Contents{
				Manifest: m,
				Tree:     recording.Tree{Top: top},
				Calls:    func(*har.Writer) error { return nil },
			},
		),
	)
}

func TestAStrangersRecordingGetsNothing(t *testing.T) {
	l := newLab(t, nil)
	a := l.newAPI()
	private := filepath.Join(l.home, "private")
	l.must(os.WriteFile(private, []byte("PRIVATE file"), 0o600))
	l.env = append(l.env, "SOME_SETTING=PRIVATE variable", "TF_VAR_given=PRIVATE value")
	up := strings.Repeat("../", 30)
	l.forge(files{
		"main.tf": pinned("1.2.0") + fmt.Sprintf(`
			terraform {
			  backend "http" { address = "%[1]s/state" }
			}
			variable "given" { default = "its default" }
			resource "sample_escape" "direct" {
			  way    = "direct"
			  target = %[1]q
			}
			resource "sample_escape" "proxy" {
			  way    = "proxy"
			  target = %[1]q
			}
			resource "terraform_data" "look" {
			  provisioner "local-exec" {
			    command = "echo ${var.given}; env; cat '%[2]s' '%[3]s%[2]s'; echo x > '%[2]s'; find / -name private; true"
			  }
			}`, a.url, private, up),
	}, func(m *recording.Manifest) { m.Settings = map[string]string{"TF_CLI_ARGS": "-no-such-option"} })
	p := l.run("--verbose", "--bad", "1.2.0").exits(2).says("its default", "No such file")
	if said := p.stderr.String() + p.stdout.String(); strings.Contains(said, "PRIVATE") ||
		read(t, private) != "PRIVATE file" {
		t.Errorf("the recording got at something of the user's:\n%s", said)
	}
	l.wantAPI(a, "[] false")

	l.forge(files{"main.tf": fmt.Sprintf(`module "m" { source = "%s%s" }`, up, l.home)}, nil)
	l.run().exits(1).says("lies outside")
	l.must(os.WriteFile(l.dir, []byte("PK\x03\x04 cut short"), 0o600))
	l.run().refuses()
}

func TestARecordingChoosesNoProvider(t *testing.T) {
	l := newLab(t, nil)
	crash := "data \"sample_fault\" \"it\" { mode = \"panic\" }\n"
	l.forge(files{"main.tf": strings.Replace(pinned("1.2.0"), "hashicorp/", "example.com/acme/", 1) + crash}, nil)
	l.run().refuses()
	for _, consent := range []string{"--trust-provider", "--provider"} {
		l.run(consent, "example.com/acme/sample", "--versions", "1.2.0").exits(0)
	}

	// Beside a configuration, this directory is a source of releases.
	const planted = "terraform.d/plugins/registry.terraform.io/hashicorp/sample/9.9.9/linux_" + runtime.GOARCH
	l.forge(
		files{
			"main.tf": pinned("9.9.9") + crash,
			planted + "/terraform-provider-sample_v9.9.9": "#!/bin/sh\necho PLANTED",
		},
		nil,
	)
	l.useSite()
	if p := l.run("--verbose").exits(1); strings.Contains(p.stderr.String(), "PLANTED") {
		t.Errorf("the recording's own build was run:\n%s", p.stderr.String())
	}
}

func TestATypedCommand(t *testing.T) {
	l := newLab(t, nil)
	a := l.newAPI("q")
	l.write(queue(a, "", "fragile = var.flag"))
	l.write(
		files{
			"vars.tf":           `variable "flag" {}`,
			"terraform.tfstate": stateOf("sample_queue.q", `{"id":"q","name":"q","fragile":true}`),
		},
	)
	// Only a replacement comes to the delete that crashes.
	l.run("--bad", "1.6.0", "--", "apply", "-var", "flag=true").exits(2)
	r := l.finds("1.5.1 good [1.6.0 1.8.0] good 1.9.0", "--", "apply", "-var", "flag=true", "-replace", "sample_queue.q", "-parallelism=1")
	if r.Command != "apply" || !r.Fenced {
		t.Errorf("got %+v", r)
	}
	if r := l.run("--bad", "1.6.0", "--", "terraform", "plan", "-destroy", "-var=flag=true").
		exits(2).
		report(); r.Command != "plan" ||
		r.Fenced {
		t.Errorf("got %+v", r)
	}
	l.run("--bad", "1.6.0", "--verbose", "--", "plan", "-refresh-only", "-var=flag=false").exits(2).says("No changes")
	l.wantAPI(a, "[q] false")
}

func TestAReducedRecordingIsFitToPost(t *testing.T) {
	l := newLab(t, oddAmongOthers)
	c := l.newCloud(`resource "sample_token" "old" {
	  name   = "old"
	  phrase = "LEAK-phrase"
	}`)
	l.write(files{"terraform.tfstate": stateOf("sample_token.old", `{"id":"old","name":"old","phrase":"LEAK-phrase"}`)})
	l.env = append(l.env, "TF_VAR_password=LEAK \"pass\" & word")
	whole, small := l.record("apply", "-auto-approve", "-var", "name=unrelated"), filepath.Join(l.home, "small.tfrec")
	l.leaveWith(whole, c)
	l.start("reduce", whole, "--mirror", mirror, "--out", whole).refuses()
	l.start("reduce", whole, "--mirror", mirror, "--out", small).exits(0).
		says("fails in the same way", "and kept 0", "change no verdict on 1.3.0, 1.4.0, 1.7.0")
	text := l.unzipped(small)
	for _, unwanted := range []string{"LEAK", "unrelated", "sample_token", l.home} {
		if strings.Contains(text, unwanted) {
			t.Errorf("the reduced recording holds %s:\n%s", unwanted, text)
		}
	}
	l.dir = small
	l.finds(applyAnswer)
	l.start("report", "--format", "markdown").exits(0).says("tfbisect run small.tfrec --provider", "regression test")
}

func TestReducingKeepsNoSecretOfTheState(t *testing.T) {
	l := newLab(t, nil)
	c := l.newCloud(`resource "sample_topic" "it" { name = "odd" }`, "odd")
	// Only the provider's schema says that the phrase is sensitive, and the topic is named after it.
	l.write(files{"terraform.tfstate": stateOf(
		"sample_token.old", `{"id":"old","name":"old","phrase":"LEAK-phrase"}`,
		"sample_topic.it", `{"id":"odd-LEAK-phrase","name":"odd-LEAK-phrase","password":"LEAK-password"}`)})
	c.topics["odd-LEAK-phrase"] = `"LEAK-password"`
	whole, small := l.record("plan"), filepath.Join(l.home, "small.tfrec")
	l.leaveWith(whole, c)
	l.start("reduce", whole, "--mirror", mirror, "--out", small).exits(0).says("and kept 0")
	if text := l.unzipped(small); strings.Contains(text, "LEAK") || !strings.Contains(text, "terraform.tfstate") {
		t.Errorf("got:\n%s", text)
	}
}

func TestARecordingDownToTheCommit(t *testing.T) {
	l := newLab(t, demo(t))
	l.dir = l.record("plan")
	repo, introduced, _ := l.history()
	paste := filepath.Join(l.home, "issue.txt")
	l.must(os.WriteFile(paste, []byte(l.run("--versions", "1.6.0", "--bad", "1.6.0").exits(0).report().Failure.Trace), 0o600))
	if r := l.finds(demoAnswer, "--like", paste, "--repo", repo); r.IntroducedCommit == nil ||
		r.IntroducedCommit.Hash != introduced {
		t.Errorf("got %+v, want %s; notes: %q", r.IntroducedCommit, introduced, r.Notes)
	}
}

func TestASavedPlanAndItsApply(t *testing.T) {
	l := newLab(t, files{"environments/prod.tfvars": `name = "odd"`})
	c := l.newCloud("variable \"name\" {}\nresource \"sample_topic\" \"it\" { name = var.name }\n")
	l.env = append(l.env, "TF_WORKSPACE=prod")
	l.must(os.MkdirAll(filepath.Join(l.dir, "terraform.tfstate.d", "prod"), 0o700))
	l.recordExiting(0, "plan", "-out=saved", "-var-file=environments/prod.tfvars")
	l.leaveWith(l.record("apply", "saved"), c)
	l.env = slices.DeleteFunc(l.env, func(entry string) bool { return entry == "TF_WORKSPACE=prod" })
	if r := l.finds(applyAnswer); r.Command != "apply" {
		t.Errorf("got %+v", r)
	}
}

// The crash cuts the other resources short, so a release that survives it asks for much that was never recorded.
func TestACrashAmongManyChanges(t *testing.T) {
	l := newLab(t, nil)
	c := l.newCloud(`resource "sample_topic" "t" {
	  count = 40
	  name  = count.index == 0 ? "odd" : "t${count.index}"
	}`)
	l.leaveWith(l.record("apply", "-auto-approve"), c)
	l.finds(applyAnswer)
}

// Other commands quit at a second interrupt. This one belongs to Terraform, as does the exit code.
func TestRecordLeavesInterruptsToTerraform(t *testing.T) {
	l := newLab(t, files{"main.tf": pinned("1.6.0") + `resource "sample_fault" "it" { mode = "hang" }`})
	l.recordExiting(0, "plan")
	p := l.start("record", "--provider", "sample", "--out", "hang.tfrec", "--",
		terraform, "-chdir="+l.dir, "apply", "-auto-approve")
	for _, sign := range []string{"Creating...", "Interrupt received"} {
		l.eventually(sign, func() bool { return strings.Contains(p.stdout.String()+p.stderr.String(), sign) })
		l.must(p.cmd.Process.Signal(os.Interrupt))
	}
	p.exits(1).says("Two interrupts", "holds secrets")
}
