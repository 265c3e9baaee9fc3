package main

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const crashRange = "1.2.0 good [1.3.0 1.7.0] good 1.8.0"

func crashing(constraint string) files {
	return fault(constraint, `mode = "panic"`, `message = "boom"`, `from = "1.3.0"`, `until = "1.8.0"`)
}

func TestShortConstraintStartsWhereInitWould(t *testing.T) {
	l := newLab(t, fault("~> 1", `mode = "panic"`, `message = "boom"`))
	if r := l.run("--versions", ">= 1.9").exits(0).report(); r.Start != "1.9.0" {
		t.Errorf("started at %s, want 1.9.0", r.Start)
	}
}

func TestScriptReadsTheCommit(t *testing.T) {
	l := newLab(t, crashing("1.6.0"))
	const identity = "-c user.name=a -c user.email=a@example.com "
	var head []byte
	for _, args := range []string{"init -q", "add .", identity + "commit -qm a", "rev-parse HEAD"} {
		cmd := exec.CommandContext(t.Context(), "git", strings.Fields(args)...)
		cmd.Dir, cmd.Env = l.dir, l.env
		var err error
		head, err = cmd.Output()
		l.must(err)
	}
	l.write(files{
		"commit.tf": `locals { command = "sh check.sh" }`,
		"check.sh":  `test "$(git rev-parse HEAD)" = ` + strings.TrimSpace(string(head)) + " || exit 125\nterraform plan\n",
	})
	r := l.finds(crashRange, "--versions", ">= 1.2, < 1.9", "--script", "sh check.sh")
	if !slices.ContainsFunc(r.Notes, func(note string) bool { return strings.Contains(note, ".git") }) {
		t.Errorf("no note says what Git could do: %q", r.Notes)
	}
}

func TestReduceUnderNamesThatCouldBeExpanded(t *testing.T) {
	const odd = `~ ${a} %{b} $HOME [1] * 'c' "d"`
	l := newLab(t, nil)
	l.dir = filepath.Join(l.home, odd)
	l.write(files{
		"main.tf":        pinned("1.6.0") + `module "m" { source = "./~ $${a} %%{b} $HOME [1] * 'c' \"d\"" }`,
		odd + "/main.tf": crashing(">= 1.0")["main.tf"] + `resource "terraform_data" "spare" {}`,
	})
	out := filepath.Join(l.home, odd+" out")
	l.start("reduce", l.dir, "--out", out, "--mirror", mirror).exits(0)
	if left := read(t, filepath.Join(out, odd, "main.tf")); strings.Contains(left, "spare") {
		t.Errorf("the module was not reduced:\n%s", left)
	}
	l.dir = out
	if r := l.run("--versions", "1.6.0").exits(0).report(); r.Failure.Frames[0] != "main.raiseFault" {
		t.Errorf("the example gives %+v", r.Failure)
	}
}
