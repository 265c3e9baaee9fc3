package lab

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testbed/golden"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
)

// An ending is how a trial ends.
type ending string

const (
	judged  ending = "with a result"
	skipped ending = "untestable"
	failed  ending = "with an error, and nothing left behind"
	left    ending = "with something left behind"
)

// A writeCase is one way for real changes to go.
type writeCase struct {
	name   string
	script script
	calls  string
	ends   ending
	// kept is what the states that outlast the run record.
	kept string
}

var (
	errFull      = errors.New("the disk is full")
	errNoProgram = errors.New("it could not be started")
	resetFails   = &reply{outcome: &runner.Outcome{ExitCode: 3, Output: "no such table\n"}}
)

func TestRealApply(t *testing.T) {
	withReset := trial.Command{Reset: "reset.sh"}
	replanned := trial.Command{Replan: true}
	only := func(action runner.Action) []runner.Change { return []runner.Change{{Address: "a.one", Action: action}} }
	one := stateWith("one")
	both := stateWith("one", "two")
	refused := halfway(errorOn("a.two", "the name is taken"), "")
	crashed := &reply{outcome: halfway(crashIn("ApplyResourceChange"), ""), state: one}
	unsaved := applied()
	unsaved.Complete = false
	unsaved.Failure = errorOn("", "Failed to save state")
	instances := map[string]bool{"a.one[0]": true, "a.one[1]": true}
	counted := []runner.Change{{Address: "a.one[0]", Action: runner.Create}, {Address: "a.one[1]", Action: runner.Create}}
	const whole = "plan show ask apply destroy"
	const reset = "ask reset plan show ask apply reset"

	checkWrites(t, trial.RealApply, "real-apply", []writeCase{
		{"all goes well", script{}, whole, judged, ""},
		{"consent is refused", script{refuse: true}, "plan show ask", failed, ""},

		{"the plan fails", script{plan: &reply{outcome: &runner.Outcome{Failure: crashIn("")}}}, "plan", judged, ""},
		{"the plan cannot start", script{plan: &reply{err: errNoProgram}}, "plan", failed, ""},
		{"the plan has nothing to do", script{plan: &reply{outcome: &runner.Outcome{Complete: true}}}, "plan", judged, ""},
		{"the plan is unreadable", script{show: &reply{err: runner.ErrPlanUnreadable}}, "plan show", skipped, ""},
		{"the disk fills as the plan is read", script{show: &reply{err: errFull}}, "plan show", failed, ""},
		{"the plan destroys", script{changes: only(runner.Delete)}, "plan show", skipped, ""},
		{"the plan imports", script{changes: only(runner.Import)}, "plan show", skipped, ""},
		{"the plan replaces", script{command: withReset, changes: only(runner.Replace)}, "ask reset plan show", skipped, ""},
		{"the plan may replace", script{
			command: trial.Command{Reset: "reset.sh", AllowReplace: true}, changes: only(runner.Replace),
		}, reset, judged, ""},
		{"the state cannot be kept", script{noKeptDir: true}, "plan show ask", failed, ""},

		{"the apply cannot start", script{apply: &reply{err: errNoProgram}}, "plan show ask apply", left, "[]"},
		{"the apply is lost, and a reset follows", script{command: withReset, apply: &reply{err: errNoProgram}}, reset, left, "[]"},
		{"the API refuses a create", script{apply: &reply{outcome: refused, state: one}}, whole, judged, ""},
		{"the API refuses the first create", script{apply: &reply{state: stateWith(), outcome: &runner.Outcome{
			Failure: errorOn("a.one", "the name is taken"), Started: map[string]bool{"a.one": true},
		}}}, "plan show ask apply", judged, ""},
		{"the provider crashes in a create", script{apply: crashed}, whole, left, "[]"},
		{"the API is lost in a create", script{
			apply: &reply{outcome: halfway(errorOn("a.two", "connection reset by peer"), ""), state: one},
		}, whole, left, "[]"},
		{"the apply times out", script{
			apply: &reply{outcome: halfway(nil, "timed out after 1m0s"), state: one},
		}, whole, left, "[]"},
		{"the disk fills in the apply", script{apply: &reply{outcome: refused, state: one, err: errFull}}, whole, left, "[]"},
		{"the state is cut short", script{
			apply: &reply{outcome: refused, state: "{", err: errFull}, destroy: &reply{err: errors.New("unreadable state")},
		}, whole, left, "[(the file cannot be read)]"},
		{"the state goes to errored.tfstate", script{
			apply: &reply{outcome: unsaved, errored: both},
		}, "plan show ask apply", left, "[] [a.one a.two]"},
		{"the destroy overwrites errored.tfstate", script{
			apply: &reply{outcome: unsaved, state: one, errored: both}, destroy: &reply{errored: stateWith(), err: errFull},
		}, whole, left, "[a.one] [a.one a.two]"},
		{"the state is saved nowhere", script{apply: &reply{outcome: unsaved}}, "plan show ask apply", left, "[]"},
		{"Terraform is killed before it saves an instance", script{
			changes: counted, apply: &reply{outcome: &runner.Outcome{Started: instances, Finished: instances}, state: one},
		}, whole, left, "[]"},
		{"an error follows saved instances", script{changes: counted, apply: &reply{state: one, outcome: &runner.Outcome{
			Failure: errorOn("", "Invalid index"), Started: instances, Finished: instances,
		}}}, whole, judged, ""},

		{"the destroy fails", script{destroy: &reply{err: errors.New("403 Forbidden")}}, whole, left, "[a.one a.two]"},
		{"the destroy leaves some", script{destroy: &reply{state: one}}, whole, left, "[a.one]"},
		{"the destroy cannot save its state", script{
			destroy: &reply{state: "{", errored: one, err: errFull},
		}, whole, left, "[(the file cannot be read)] [a.one]"},

		{"a reset undoes it", script{command: withReset}, reset, judged, ""},
		{"a reset undoes a crash", script{command: withReset, apply: crashed}, reset, judged, ""},
		{"a reset undoes an unsaved state", script{
			command: withReset, apply: &reply{outcome: unsaved, errored: both},
		}, reset, judged, ""},
		{"the first reset fails", script{command: withReset, resetBefore: resetFails}, "ask reset", failed, ""},
		{"consent to the reset is refused", script{command: withReset, refuse: true}, "ask", failed, ""},
		{"the reset fails", script{command: withReset, resetAfter: resetFails}, reset, left, "[a.one a.two]"},
		{"the reset cannot start", script{command: withReset, resetAfter: &reply{err: errNoProgram}}, reset, left, "[a.one a.two]"},
		{"the reset times out", script{
			command: withReset, resetAfter: &reply{outcome: &runner.Outcome{Cut: "timed out after 1m0s"}},
		}, reset, left, "[a.one a.two]"},

		{"a second plan comes before the destroy", script{command: replanned}, "plan show ask apply replan destroy", judged, ""},
		{"the second plan cannot start", script{
			command: replanned, replan: &reply{err: errNoProgram},
		}, "plan show ask apply replan destroy", failed, ""},
		{"the second plan has changes", script{
			command: replanned, replan: &reply{outcome: &runner.Outcome{Complete: true, Changed: true}},
		}, "plan show ask apply replan show destroy", judged, ""},

		{"Ctrl-C as the plan ends", script{
			plan: &reply{outcome: &runner.Outcome{Complete: true, Changed: true}, interrupt: true},
		}, "plan show", failed, ""},
		{"Ctrl-C in the apply", script{apply: &reply{outcome: applied(), state: both, interrupt: true}}, whole, judged, ""},
		{"Ctrl-C before the second plan", script{
			command: replanned, apply: &reply{outcome: applied(), state: both, interrupt: true},
		}, whole, failed, ""},
		{"Ctrl-C in a destroy that fails", script{
			destroy: &reply{err: errors.New("403 Forbidden"), interrupt: true},
		}, whole, left, "[a.one a.two]"},
	})
}

func TestRealTest(t *testing.T) {
	withReset := trial.Command{Reset: "reset.sh"}
	ends := func(o runner.Outcome) *reply { return &reply{outcome: &o} }
	crashed := ends(runner.Outcome{Failure: crashIn("ApplyResourceChange")})
	const untidy = "Terraform left the following resources in state after executing\n" +
		"a.tftest.hcl/a, and they need to be cleaned up manually:\n  - a.one\n  - a.two\n"

	checkWrites(t, trial.RealTest, "real-test", []writeCase{
		{"all goes well", script{}, "ask test", judged, ""},
		{"consent is refused", script{command: withReset, refuse: true}, "ask", failed, ""},
		{"there is no test", script{test: ends(runner.Outcome{Complete: true})}, "ask test", failed, ""},
		{"the API refuses a create", script{test: ends(runner.Outcome{Failure: errorOn("a.one", "no")})}, "ask test", judged, ""},
		{"the provider crashes in a plan", script{
			test: ends(runner.Outcome{Failure: crashIn("PlanResourceChange")}),
		}, "ask test", judged, ""},
		{"the provider crashes in a create", script{test: crashed}, "ask test", left, ""},
		{"Terraform is killed", script{test: ends(runner.Outcome{ExitCode: 137})}, "ask test", left, ""},
		{"the tests time out", script{test: ends(runner.Outcome{Cut: "timed out after 1m0s"})}, "ask test", left, ""},
		{"the API is lost", script{test: ends(runner.Outcome{Failure: errorOn("a.one", "i/o timeout")})}, "ask test", left, ""},
		{"their own destroy fails", script{test: ends(runner.Outcome{Output: untidy})}, "ask test", left, ""},
		{"the tests cannot start", script{test: &reply{err: errNoProgram}}, "ask test", left, ""},
		{"the disk fills, and a reset follows", script{
			command: withReset, test: &reply{outcome: &runner.Outcome{}, err: errFull},
		}, "ask reset test reset", failed, ""},
		{"a reset undoes a crash", script{command: withReset, test: crashed}, "ask reset test reset", judged, ""},
		{"the first reset fails", script{command: withReset, resetBefore: resetFails}, "ask reset", failed, ""},
		{"the reset fails", script{command: withReset, resetAfter: resetFails}, "ask reset test reset", left, ""},
		{"Ctrl-C in the tests", script{
			command: withReset, test: &reply{outcome: passed(), interrupt: true},
		}, "ask reset test reset", judged, ""},
	})
}

// checkWrites holds each case to its facts, and all that the user is told to a golden file.
func checkWrites(t *testing.T, kind trial.Kind, goldenName string, cases []writeCase) {
	t.Helper()
	var told strings.Builder
	for _, c := range cases {
		c.script.command.Kind = kind
		f := newFake(t, c.script)
		calls, res, err := f.trial()
		ends := endingOf(res, err, f.lab.Leftovers())
		if calls != c.calls || ends != c.ends || f.kept() != c.kept {
			t.Errorf("%s:\n got %q, ended %s, kept %q (%v)\nwant %q, ended %s, kept %q",
				c.name, calls, ends, f.kept(), err, c.calls, c.ends, c.kept)
		}
		if ends == left {
			if calls, _, again := f.trial(); calls != "" || err == nil || !errors.Is(again, err) {
				t.Errorf("%s: after %v, the next trial ran %q and gave %v", c.name, err, calls, again)
			}
		}
		told.WriteString("== " + c.name + "\n" + f.portable(toldOf(f, res, err)) + "\n")
	}
	golden.Check(t, goldenName, told.String())
}

func endingOf(res trial.Result, err, leftovers error) ending {
	switch {
	case leftovers != nil:
		return left
	case err != nil:
		return failed
	case res.Skipped != nil:
		return skipped
	}
	return judged
}

// toldOf returns what the user reads of a trial. The usual warning is left to the cases that end with it.
func toldOf(f *fake, res trial.Result, err error) string {
	told := f.output()
	if !f.refuse && !f.command.AllowReplace && f.ctx.Err() == nil {
		told = ""
	}
	if res.Skipped != nil {
		told += "untestable: " + res.Skipped.Reason + "\n"
	}
	if f.noKeptDir {
		return told // the error is the system's
	}
	if err != nil {
		told += fmt.Sprintln("error:", err)
	}
	for _, line := range DescribeKept(f.keptFiles()) {
		told += "cache: " + line + "\n"
	}
	return told
}

func TestASecondTrial(t *testing.T) {
	for _, c := range []struct {
		script script
		calls  string
	}{
		{script{command: trial.Command{Kind: trial.RealApply}}, "plan show apply destroy"},
		{script{command: trial.Command{Kind: trial.RealApply, Reset: "reset.sh"}}, "plan show apply reset"},
		{script{command: trial.Command{Kind: trial.RealTest, Reset: "reset.sh"}}, "test reset"},
		{script{command: trial.Command{Kind: trial.RealApply, Reset: "reset.sh"}, resetBefore: resetFails}, "reset"},
		{script{command: trial.Command{Kind: trial.RealApply}, refuse: true}, ""},
		{script{command: trial.Command{Kind: trial.RealTest}, refuse: true}, ""},
	} {
		f := newFake(t, c.script)
		_, _, first := f.trial()
		if calls, _, second := f.trial(); calls != c.calls || (first == nil) != (second == nil) {
			t.Errorf("%+v: ran %q, want %q; the errors were %v and %v", c.script, calls, c.calls, first, second)
		}
	}
}

func TestNothingBeginsAfterCtrlC(t *testing.T) {
	for _, kind := range []trial.Kind{trial.RealApply, trial.RealTest} {
		f := newFake(t, script{command: trial.Command{Kind: kind, Reset: "reset.sh"}})
		f.cancel()
		if calls, _, err := f.trial(); calls != "" || !errors.Is(err, f.ctx.Err()) {
			t.Errorf("ran %q, and gave %v", calls, err)
		}
	}
}
