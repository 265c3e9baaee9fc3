package probe

import (
	"context"
	"slices"
	"testing"

	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A symbolLab knows the functions in each build, by the build's name.
type symbolLab struct {
	Lab
	functions map[string][]string
}

func (l symbolLab) HasFunction(_ context.Context, build trial.Build, function string) bool {
	return slices.Contains(l.functions[build.Name], function)
}

func TestARenameIsLookedForInTheBuildsThatDiffer(t *testing.T) {
	lab := symbolLab{functions: map[string][]string{"before": {"f"}, "renamed": {"g"}, "both": {"f", "g"}}}
	builds := func(name string) trial.Builds { return trial.Builds{{Product: trial.CLI, Name: name}} }
	p := Prober{Lab: lab}.WithBaseline(Run{Request: Request{Builds: builds("before")}})
	for name, want := range map[string]bool{"renamed": true, "both": false, "before": false} {
		if got := p.onlyRenamed(t.Context(), builds(name), "f", "g"); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

// A busyLab fails each build with the error that it is named after, and has other runs going unless told to wait.
type busyLab struct {
	Lab
	runs *[]string
}

func (l busyLab) Run(_ context.Context, t trial.Trial) (trial.Result, error) {
	name := t.Builds[0].Name
	res := trial.Result{Crowded: !t.Alone}
	if t.Alone {
		*l.runs = append(*l.runs, name+" alone")
	} else {
		*l.runs = append(*l.runs, name)
	}
	if name == "locked" && t.Alone {
		res.Complete = true
		return res, nil
	}
	res.Failure = failure.Parse("Error: " + name + "\n")
	return res, nil
}

func TestAnErrorIsRunAloneUntilItHasShownAlone(t *testing.T) {
	var runs []string
	p := Prober{Lab: busyLab{runs: &runs}, Rule: symptom.AnyFailure{}}.After(Run{})
	for _, name := range []string{"invalid", "invalid", "locked", "locked", "unsupported"} {
		if _, err := p.Try(t.Context(), Request{Builds: trial.Builds{{Product: trial.CLI, Name: name}}}); err != nil {
			t.Fatal(err)
		}
	}
	want := []string{
		"invalid", "invalid alone", "invalid",
		"locked", "locked alone", "locked", "locked alone",
		"unsupported", "unsupported alone",
	}
	if !slices.Equal(runs, want) {
		t.Errorf("got %q, want %q", runs, want)
	}
}
