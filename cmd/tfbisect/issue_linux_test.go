package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

// saveIssue puts an issue's text in the place of the configuration.
func (l *lab) saveIssue(version, configuration, rest string) {
	l.dir = filepath.Join(l.home, "the issue.md")
	text := "### Provider Version\n\n" + version + "\n\n### Configuration\n\n```hcl\n" + configuration +
		"\n```\n\n" + rest
	l.must(os.WriteFile(l.dir, []byte(strings.ReplaceAll(text, "\n", "\r\n")), 0o600))
}

const (
	issueQueue = `provider "sample" { endpoint = "https://api.example.test" }
resource "sample_queue" "q" {
  name = var.name
  policy {}
}`
	issueCrash = "```\npanic: interface conversion: interface {} is nil, not map[string]interface {}\n\n" +
		"goroutine 34 [running]:\nmain.expandPolicy({0x1})\n\tqueue.go:73 +0x85\n" +
		"main.createQueue({0x1})\n\tqueue.go:37 +0xbc\n```\n"
)

func TestAnIssueIsBisected(t *testing.T) {
	l := newLab(t, nil)
	l.saveIssue("1.6.0", issueQueue, issueCrash)
	l.run().refuses()
	r := l.finds(applyAnswer, "--var", "name=q", "--versions", ">= 1.3.0, <= 1.7.0")
	if r.Command != "apply" || r.Start != "1.6.0" || r.Replayed || r.Recording != nil {
		t.Errorf("got %+v", r)
	}
	p := l.start("report", "--format", "markdown").exits(0).
		says("sample 1.6.0 at line 3", "POST api.example.test/queues/q")
	if claim := regexp.MustCompile(`(?i).*(record|replay).*`).FindString(p.stdout.String()); claim != "" {
		t.Errorf("nothing was recorded, but the report says: %s", claim)
	}

	p = l.run("--var", "name=q", "--bad", "1.3.0").exits(2).says("may need its reply", "Could you run")
	if r := p.report(); r.Outcome != report.NotReproduced || r.Start != "1.3.0" {
		t.Errorf("got %+v", r)
	}
}

func TestAnIssueIsReducedToARecording(t *testing.T) {
	l := newLab(t, nil)
	l.saveIssue("1.2.0", `data "sample_fault" "it" { mode = "panic" }`, "`terraform plan` panics.")
	small := filepath.Join(l.home, "small.tfrec")
	l.start("reduce", l.dir, "--match", "panic", "--mirror", mirror, "--out", small).
		exits(0).says("fails in the same way")
	if !strings.HasPrefix(read(t, small), "PK") {
		t.Error("a stranger's configuration was written where it could run outside the fence")
	}
}

func TestAStrangersIssueGetsNothing(t *testing.T) {
	l := newLab(t, nil)
	a := l.newAPI()
	private := filepath.Join(l.home, "private")
	l.must(os.WriteFile(private, []byte("PRIVATE file"), 0o600))
	l.env = append(l.env, "SOME_SETTING=PRIVATE variable", "TF_VAR_given=PRIVATE value")
	l.saveIssue("1.2.0", fmt.Sprintf(`
		terraform {
		  backend "http" { address = "%[1]s/state" }
		}
		variable "given" { default = "its default" }
		resource "sample_escape" "direct" {
		  way    = "direct"
		  target = %[1]q
		}
		resource "terraform_data" "look" {
		  provisioner "local-exec" {
		    command = "echo ${var.given} ${try(file(%[2]q), "")}; env; cat '%[2]s'; echo x > '%[2]s'; true"
		  }
		}`, a.url, private), issueCrash)
	p := l.run("--verbose").exits(2).says("its default", "No such file")
	if said := p.stderr.String() + p.stdout.String(); strings.Contains(said, "PRIVATE") ||
		read(t, private) != "PRIVATE file" {
		t.Errorf("the issue got at something of the user's:\n%s", said)
	}
	l.wantAPI(a, "[] false")

	l.saveIssue("1.2.0", strings.Replace(pinned("1.2.0"), "hashicorp/", "example.com/acme/", 1)+
		`data "sample_fault" "it" { mode = "panic" }`, issueCrash)
	l.run().refuses()
}
