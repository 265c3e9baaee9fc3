package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

// wrapTerraform replaces the CLI on the lab's PATH with a script, in which $real is the CLI itself.
func (l *lab) wrapTerraform(script string) (path string) {
	l.Helper()
	path = filepath.Join(l.home, "bin", filepath.Base(terraform))
	l.must(os.Remove(path))
	l.must(os.WriteFile(path, []byte("#!/bin/sh\nreal="+shellquote.Join(terraform)+"\n"+script), 0o755))
	return path
}

// selectByDirectory acts as a version manager that has a version set only at and below ~/repo.
const selectByDirectory = `case $PWD in "$HOME"/repo*) ;; *) echo 'no version is set' >&2; exit 1 ;; esac` + "\n"

func newRepoLab(t *testing.T) *lab {
	l := newLab(t, nil)
	l.dir = filepath.Join(l.home, "repo", "prod")
	l.write(demo(t))
	return l
}

func TestVersionManagersChoiceIsRun(t *testing.T) {
	l := newRepoLab(t)
	l.wrapTerraform(selectByDirectory + `exec "$real" "$@"`)
	if r := l.finds(demoAnswer); !strings.Contains(strings.Join(r.Notes, "\n"), "without the wrapper") {
		t.Errorf("the notes do not say that the shim was left out: %q", r.Notes)
	}
}

func TestShimThatHidesItsChoiceIsRefused(t *testing.T) {
	l := newRepoLab(t)
	l.wrapTerraform(selectByDirectory + `TF_LOG= exec "$real" "$@"`)
	l.run().exits(1).says("but nothing in a sandbox", "--terraform")
}

func TestCIWrapperHidesNoChange(t *testing.T) {
	l := newLab(t, files{
		"main.tf":           pinned("2.1.0") + `resource "sample_token" "t" { name = "a" }`,
		"terraform.tfstate": stateOf("sample_token.t", `{"id":"a","name":"a"}`),
	})
	l.wrapTerraform(`output=$("$real" "$@"); code=$?
		printf '%s\n' "$output" | tee -a "$GITHUB_OUTPUT"
		exit $((code == 2 ? 0 : code))`)
	stepOutput := filepath.Join(l.home, "step-output")
	l.env = append(l.env, "GITHUB_OUTPUT="+stepOutput)
	l.finds("2.0.0 good [2.1.0 2.2.0] good 2.3.0", "--fail-on", "replace")
	if _, err := os.Stat(stepOutput); err == nil {
		t.Errorf("the step's output has %q", read(t, stepOutput))
	}
}

func TestGivenWrapperRunsTheProbes(t *testing.T) {
	l := newLab(t, demo(t))
	wrapper := l.wrapTerraform(`echo "$1" >>"$HOME/commands"; exec "$real" "$@"`)
	r := l.finds(demoAnswer, "--terraform", wrapper)
	if plans := strings.Count(read(t, filepath.Join(l.home, "commands")), "plan\n"); plans < len(r.Probes) {
		t.Errorf("the wrapper saw %d plans for %d probes", plans, len(r.Probes))
	}
}

func TestProvidersAreForTheCLIsPlatform(t *testing.T) {
	l := newLab(t, demo(t))
	const address = "registry.terraform.io/hashicorp/sample"
	own := filepath.Join(l.home, "mirror")
	l.must(testbed.Mirror(own, address))
	l.source = []string{"--mirror", own}
	// To tfbisect this is Apple Silicon, with a mirror that has only Intel builds.
	for _, v := range testbed.Releases {
		dir := filepath.Join(own, address, v)
		l.must(os.Rename(filepath.Join(dir, runtime.GOOS+"_"+runtime.GOARCH), filepath.Join(dir, "darwin_amd64")))
	}
	l.wrapTerraform(`[ "$*" = version ] || exec "$real" "$@"
		"$real" version | sed 's/^on .*/on darwin_arm64/'`)
	l.finds(demoAnswer)
}
