package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

// history makes a repository of the sample provider, and lets the user build from it.
func (l *lab) history() (repo, introduced, fixed string) {
	repo = filepath.Join(l.home, "repo")
	introduced, fixed, err := testbed.History(repo)
	l.must(err)
	// The builds use this machine's Go and its caches, whose entries depend on GOFLAGS.
	names := []string{"GOROOT", "GOCACHE", "GOMODCACHE", "GOFLAGS"}
	out, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	l.must(err)
	values := strings.Split(string(out), "\n")
	for i, name := range names {
		l.env = append(l.env, name+"="+values[i])
	}
	l.env = append(l.env, "GOPROXY=off", "GOTELEMETRY=off")
	l.must(os.Symlink(filepath.Join(values[0], "bin", "go"), filepath.Join(l.home, "bin", "go")))
	return repo, introduced, fixed
}

func TestCommits(t *testing.T) {
	l := newLab(t, demo(t))
	repo, introduced, fixed := l.history()
	git := &testbed.Git{Dir: repo}
	git.Commit("Write a changelog", files{"CHANGELOG.md": "## 1.3.0\n* Read the network\n"})
	l.must(git.Err)
	r := l.finds(demoAnswer, "--repo", repo)
	if len(r.Changelog) != 1 || r.Changelog[0].Text != "Read the network" {
		t.Errorf("the repository's changelog gave %v", r.Changelog)
	}
	if r.IntroducedCommit == nil || r.FixedCommit == nil || r.IntroducedCommit.Hash != introduced || r.FixedCommit.Hash != fixed {
		t.Errorf("got %+v and %+v, want %s and %s; notes: %q", r.IntroducedCommit, r.FixedCommit, introduced, fixed, r.Notes)
	}
}
