package symptom

import (
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
)

// A new rule may pick a warning without marking it.
func TestAWarningIsFoundWhereverItShows(t *testing.T) {
	warning := func(summary string) Observation {
		return Observe(trial.Result{Outcome: runner.Outcome{Complete: true, Output: "Warning: " + summary + "\n"}})
	}
	start := warning("deprecated")
	sought := MatchersFor(start, start.Warnings...)[0]
	for summary, want := range map[string]bisect.Verdict{"deprecated": bisect.Bad, "something else": bisect.Good} {
		if got := sought.Judge(warning(summary)).Is; got != want {
			t.Errorf("%s: got %s, want %s", summary, got, want)
		}
	}
}
