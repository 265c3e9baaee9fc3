package lab

import (
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func TestForbidden(t *testing.T) {
	plain, reset := trial.Command{}, trial.Command{Reset: "true"}
	replacing, destroying := trial.Command{Reset: "true", AllowReplace: true}, trial.Command{Reset: "true", Options: tfcmd.Options{Destroy: true}}
	for _, c := range []struct {
		command trial.Command
		action  runner.Action
		says    string
	}{
		{plain, runner.Create, ""},
		{reset, runner.Update, ""},
		{plain, runner.Import, "would import a.b"},
		{reset, runner.Import, ""},
		{reset, runner.Replace, "--allow-replace"},
		{replacing, runner.Replace, ""},
		{reset, runner.Delete, "would destroy a.b"},
		{replacing, runner.Delete, "would destroy a.b"},
		{destroying, runner.Delete, ""},
	} {
		got := forbidden(c.command, []runner.Change{{Address: "a.a", Action: runner.Create}, {Address: "a.b", Action: c.action}})
		if (got == "") != (c.says == "") || !strings.Contains(got, c.says) {
			t.Errorf("%s under %+v: got %q, want %q", c.action, c.command, got, c.says)
		}
	}
}

func TestUnrecorded(t *testing.T) {
	for name, c := range map[string]struct {
		outcome runner.Outcome
		want    []string
	}{
		"an error": {runner.Outcome{Failure: failure.FromErrors([]failure.Diagnostic{{Summary: "no"}})}, nil},
		"a 500": {runner.Outcome{Failure: failure.FromErrors([]failure.Diagnostic{
			{Summary: "500 Internal Server Error", Address: "a.begun"},
		})}, []string{"a.begun"}},
		"a crash":    {runner.Outcome{Failure: &failure.Failure{Kind: failure.Crash}}, []string{"a.begun"}},
		"a timeout":  {runner.Outcome{Cut: "timed out"}, []string{"a.begun"}},
		"no summary": {runner.Outcome{}, []string{"a.begun"}},
	} {
		c.outcome.Started, c.outcome.Finished = map[string]bool{"a.begun": true, "a.done": true, "data.a.read": true}, map[string]bool{"a.done": true}
		if got := unrecorded(&c.outcome); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestMarkAsked(t *testing.T) {
	values := func(names ...string) map[string]string {
		all := map[string]string{}
		for _, name := range names {
			all[name] = ""
		}
		return all
	}
	var unasked []string
	for _, c := range markAsked([]runner.Change{
		{Address: "a.new", Action: runner.Create},
		{Address: "a.lost", Action: runner.Create},
		{Address: "a.imported", Action: runner.Import},
		{Address: "a.moved", Action: runner.Update, Values: values("path")},
		{Address: "a.both", Action: runner.Update, Values: values("path", "size")},
	}, []string{"a.lost", "a.moved", "a.both"}, map[string][]string{"a.moved": {"path"}, "a.both": {"path"}}) {
		if !c.Asked {
			unasked = append(append(unasked, c.Address), c.Attributes()...)
		}
	}
	if got := strings.Join(unasked, " "); got != "a.lost a.both size" {
		t.Errorf("got %s", got)
	}
}
