package main

import (
	"path/filepath"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

func TestAnIssueAboutAnUpgradeGetsItsStateFromTheGoodRelease(t *testing.T) {
	l := newLab(t, nil)
	l.saveIssue("2.1.0", `resource "sample_token" "a" { name = "a" }`, "```\n  # sample_token.a must be replaced\n```\n")
	l.finds("2.0.0 good [2.1.0 2.1.0] bounded -", "--good", "2.0.0", "--versions", "<= 2.1.0")
}

func TestAnIssueStartsAtAReleaseThatCanBeHad(t *testing.T) {
	l := newLab(t, nil)
	for _, c := range []struct {
		named, start string
		code         int
	}{
		{"1.2.7", "1.3.0", 1}, // nothing was shown about the release that it names
		{"unknown", "1.4.0", 2},
	} {
		l.saveIssue(c.named, `resource "sample_token" "a" { name = "a" }`, "`terraform validate`\n```\nError: Oops\n```\n")
		if got := l.run("--versions", "<= 1.4.0").exits(c.code).report().Start; got != c.start {
			t.Errorf("for %s it started at %s, want %s", c.named, got, c.start)
		}
	}
}

func TestTheNearestReleaseStandsInAmongTwoProviders(t *testing.T) {
	l := newLab(t, nil)
	l.saveIssue("provider registry.terraform.io/hashicorp/sample v1.5.7", `terraform {
		  required_providers {
		    other = { source = "hashicorp/other" }
		  }
		}
		data "sample_fault" "it" {
		  mode    = "error"
		  message = "the widget is broken"
		  from    = "1.4.0"
		  until   = "1.8.0"
		}`, "`terraform plan`\n```\nError: the widget is broken\n```\n")
	both := filepath.Join(l.home, "mirror")
	l.must(testbed.Mirror(both, "registry.terraform.io/hashicorp/sample", "1.3.0", "1.4.0", "1.6.0", "1.8.0"))
	l.must(testbed.Mirror(both, "registry.terraform.io/hashicorp/other", "1.0.0"))
	l.source = []string{"--mirror", both}
	r := l.finds("1.3.0 good [1.4.0 1.6.0] good 1.8.0")
	if r.Start != "1.6.0" {
		t.Errorf("it started at %s, want 1.6.0", r.Start)
	}
}

func TestAFailureThatNeedsAStateGetsItFromTheGoodRelease(t *testing.T) {
	const cluster = `resource "sample_cluster" "a" { name = "a" }`
	const crash = "```\npanic: runtime error: invalid memory address or nil pointer dereference\n\n" +
		"goroutine 34 [running]:\nmain.flattenNetwork({0x1})\n\tcluster.go:73 +0x85\n```\n"
	l := newLab(t, nil)
	l.saveIssue("1.3.0", cluster, "`terraform plan`\n"+crash)
	l.run().exits(2).says("add --good VERSION")
	l.finds("1.2.0 good [1.3.0 1.3.0] bounded -", "--good", "1.2.0", "--versions", "<= 1.3.0")

	l.saveIssue("1.3.0", cluster, "`terraform destroy`\n"+crash)
	l.run().refuses()
	l.run("--good", "1.8.0").refuses()
	l.finds("1.2.0 good [1.3.0 1.3.0] bounded -", "--good", "1.2.0", "--versions", "<= 1.3.0")
}

func TestAFailureOfTheFirstRunGetsNoState(t *testing.T) {
	l := newLab(t, nil)
	l.saveIssue("1.4.0", `resource "sample_queue" "q" {
		  name = "q"
		  policy {}
		}`, issueCrash)
	l.finds("1.3.0 good [1.4.0 1.4.0] bounded -", "--good", "1.3.0", "--versions", "<= 1.4.0")
}

func TestOnlyThePastedChangeIsSearchedFor(t *testing.T) {
	const token = `resource "sample_token" "a" { name = "a" }`
	flags := []string{"--good", "2.0.0", "--versions", "<= 2.1.0"}
	l := newLab(t, nil)
	l.saveIssue("2.1.0", token, "```\n  + format = \"v2\" # forces replacement\n```\n")
	l.finds("2.0.0 good [2.1.0 2.1.0] bounded -", flags...)

	l.saveIssue("2.1.0", token, "```\n  ~ name = \"a\" -> \"b\" # forces replacement\n```\n")
	l.run(flags...).exits(2).says("--fail-on replace")
}
