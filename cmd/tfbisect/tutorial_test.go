package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

// A step is a command in a console block of the manual, with the output that is shown for it.
type step struct {
	command string
	shown   []string
}

var consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```$")

func stepsOf(t *testing.T, page string) (steps []step) {
	t.Helper()
	text := strings.ReplaceAll(read(t, filepath.Join("..", "..", page)), "\r", "")
	for _, block := range consoleBlock.FindAllStringSubmatch(text, -1) {
		for line := range strings.Lines(block[1]) {
			line = strings.TrimSuffix(line, "\n")
			if command, is := strings.CutPrefix(line, "$ "); is {
				steps = append(steps, step{command: command})
			} else {
				steps[len(steps)-1].shown = append(steps[len(steps)-1].shown, line)
			}
		}
	}
	return steps
}

// strip matches the marks of a history. Which releases are run on spare cores differs from run to run.
var strip = regexp.MustCompile(`[·✓✗?]{5,}`)

// fits reports whether output is what the step shows, where a line of three dots stands for any lines.
func (s step) fits(output string) bool {
	pattern := `\A`
	for _, line := range s.shown {
		if line == "..." {
			pattern += `(?:.*\n)*`
		} else {
			pattern += regexp.QuoteMeta(strip.ReplaceAllString(line, "STRIP")) + `\n`
		}
	}
	return regexp.MustCompile(pattern + `\z`).MatchString(strip.ReplaceAllString(output, "STRIP"))
}

func (s step) showsError() bool {
	return slices.ContainsFunc(s.shown, func(line string) bool { return strings.Contains(line, "Error: ") })
}

// typeIn runs the steps in one shell, in the home directory, and returns what each printed.
// A step must fail if it shows an error, and otherwise succeed.
func (l *lab) typeIn(steps []step) (outputs []string) {
	l.Helper()
	var script strings.Builder
	for i, s := range steps {
		expect := "||"
		if s.showsError() {
			expect = "&&"
		}
		fmt.Fprintf(&script, "{ %s\n} >\"$HOME/%d.out\" 2>&1 %s { cat \"$HOME/%[2]d.out\"; echo step %[2]d; exit 1; }\n",
			s.command, i, expect)
	}
	shell := exec.CommandContext(l.Context(), "sh", "-c", script.String()+"exit 0")
	shell.Dir, shell.Env = l.home, l.env
	if said, err := shell.CombinedOutput(); err != nil {
		l.Fatalf("a step has the wrong exit code: %v\n%s", err, said)
	}
	for i := range steps {
		outputs = append(outputs, ansi.Strip(read(l.T, filepath.Join(l.home, fmt.Sprint(i, ".out")))))
	}
	return outputs
}

func TestTutorial(t *testing.T) {
	const issue = "https://example.com/issues/1"
	// The home directory stands for a checkout after `make demo`.
	l := newLab(t, files{"../bin/gh": "#!/bin/sh\n{ echo \"$@\"; cat; } >\"$HOME/posted\"\n"})
	self, err := os.Executable()
	l.must(err)
	l.must(os.Symlink(self, filepath.Join(l.home, "bin", "tfbisect")))
	l.must(os.Symlink(mirror, filepath.Join(l.home, "bin", "mirror")))
	l.must(os.CopyFS(filepath.Join(l.home, "testdata", "demo"), os.DirFS(filepath.Join("..", "..", "testdata", "demo"))))
	l.env = append(l.env, "ISSUE_URL="+issue, "CHECKPOINT_DISABLE=1")

	steps := stepsOf(t, "docs/tutorial.md")
	outputs := l.typeIn(steps)
	for i, s := range steps {
		if !s.fits(outputs[i]) {
			t.Errorf("the tutorial shows for `%s`:\n%s\nbut it printed:\n%s",
				s.command, strings.Join(s.shown, "\n"), outputs[i])
		}
	}
	outputOf := func(command string) string {
		i := slices.IndexFunc(steps, func(s step) bool { return strings.HasPrefix(s.command, command) })
		if i < 0 {
			t.Fatalf("the tutorial does not run `%s`", command)
		}
		return outputs[i]
	}

	for _, s := range stepsOf(t, "README.md") {
		if !s.fits(outputOf(s.command)) {
			t.Errorf("the README shows other output for `%s` than:\n%s", s.command, outputOf(s.command))
		}
	}
	pin := regexp.MustCompile(`version = ".*"`).FindString(outputOf("tfbisect run"))
	edited := read(t, filepath.Join(l.home, "bin", "tutorial", "main.tf"))
	if pin == "" || !strings.Contains(edited, pin) {
		t.Errorf("the answer's pin is %q, but the tutorial planned with:\n%s", pin, edited)
	}
	want := "issue comment " + issue + " --body-file -\n" + outputOf("tfbisect report --format markdown")
	if posted := read(t, filepath.Join(l.home, "posted")); posted != want {
		t.Errorf("gh was given:\n%s\nwant:\n%s", posted, want)
	}
}
