package probe

import (
	"context"
	"slices"
	"testing"

	"github.com/tfbisect/tfbisect/internal/trial"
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
