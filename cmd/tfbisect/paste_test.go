package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

// The faults of these tests are in one release, and the search looks at its neighbours.
const pasteAnswer, pasteVersions = "1.5.1 good [1.6.0 1.6.0] good 1.7.0", ">= 1.5.1, <= 1.7.0"

func faultToPaste(mode string) files {
	return fault("1.6.0", `mode = "`+mode+`"`, `message = "the widget is broken"`, `from = "1.6.0"`, `until = "1.7.0"`)
}

// failingPlan returns what plain Terraform prints for the configuration.
func (l *lab) failingPlan(flags ...string) string {
	l.Helper()
	run := func(args ...string) ([]byte, error) {
		cmd := exec.CommandContext(l.Context(), terraform, args...)
		cmd.Dir, cmd.Env = l.dir, slices.Concat(l.env, []string{"CHECKPOINT_DISABLE=1"})
		return cmd.CombinedOutput()
	}
	if out, err := run("init", "-plugin-dir", mirror); err != nil {
		l.Fatalf("init: %v\n%s", err, out)
	}
	out, err := run(append([]string{"plan"}, flags...)...)
	if err == nil {
		l.Fatalf("the plan did not fail:\n%s", out)
	}
	return string(out)
}

func (l *lab) findsPasted(text string) {
	l.Helper()
	l.write(files{"../pasted.txt": text})
	l.finds(pasteAnswer, "--like", "pasted.txt", "--versions", pasteVersions)
}

func (l *lab) missesPasted(text string) {
	l.Helper()
	l.write(files{"../pasted.txt": text})
	r := l.run("--like", "pasted.txt", "--versions", pasteVersions).exits(2).report()
	if r.Outcome != report.OtherFailure {
		l.Errorf("the outcome is %s for another failure's text", r.Outcome)
	}
}

func withLinePrefix(prefix, text string) string {
	return prefix + strings.ReplaceAll(text, "\n", "\n"+prefix)
}

func TestLikeReadsAnErrorFromACILog(t *testing.T) {
	l := newLab(t, faultToPaste("error"))
	printed := strings.NewReplacer("\x1b", "^[", "sample_fault.it", "sample_fault.theirs").Replace(l.failingPlan())
	log := withLinePrefix("plan\t2026-01-02T03:04:05.678Z [net] ", printed+"Error: Process completed with exit code 1.")
	l.findsPasted(log)
	l.missesPasted(strings.ReplaceAll(log, "is broken", "is missing"))
}

func TestLikeReadsAJSONLog(t *testing.T) {
	l := newLab(t, faultToPaste("error"))
	l.findsPasted(withLinePrefix("terraform-1  | ", l.failingPlan("-json")))
}

func TestLikeReadsAStackWithoutItsPanic(t *testing.T) {
	l := newLab(t, faultToPaste("panic"))
	_, stack, _ := strings.Cut(l.failingPlan("-no-color"), "the widget is broken")
	l.findsPasted(withLinePrefix("> ", stack))
	l.missesPasted(strings.ReplaceAll(stack, "raiseFault", "elsewhere"))
}
