package main

import "testing"

func TestAnIssueAboutAnUpgradeGetsItsStateFromTheGoodRelease(t *testing.T) {
	l := newLab(t, nil)
	l.saveIssue("2.1.0", `resource "sample_token" "a" { name = "a" }`, "```\n  # sample_token.a must be replaced\n```\n")
	l.finds("2.0.0 good [2.1.0 2.1.0] bounded -", "--good", "2.0.0", "--versions", "<= 2.1.0")
}

func TestAnIssueStartsAtAReleaseThatCanBeHad(t *testing.T) {
	l := newLab(t, nil)
	for named, want := range map[string]string{"1.2.7": "1.3.0", "unknown": "1.4.0"} {
		l.saveIssue(named, `resource "sample_token" "a" { name = "a" }`, "`terraform validate`\n```\nError: Oops\n```\n")
		if got := l.run("--versions", "<= 1.4.0").exits(2).report().Start; got != want {
			t.Errorf("for %s it started at %s, want %s", named, got, want)
		}
	}
}
