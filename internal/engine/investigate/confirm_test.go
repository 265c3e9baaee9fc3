package investigate

import (
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestOnlyThePinIsAppliedWhenThePlanFails(t *testing.T) {
	for _, c := range []struct {
		writes  bool
		applied []string
		note    string
	}{
		{false, []string{"1.11.0"}, "The pin (1.11.0) "},
		{true, nil, "No apply was tried, not even with the pin (1.11.0)."},
	} {
		tb := &table{releases: 12, bugs: steadily(bug{"a", "boom", aCrash, 3, 8, nil})}
		r, err := tb.investigate(5, spec.Request{Action: spec.Action{Name: tfcmd.Apply, AllowWrites: c.writes}})
		if err != nil {
			t.Fatal(err)
		}
		var applied []string
		for _, made := range tb.trials[1:] {
			if made.Command.Kind != trial.PlanOnly {
				applied = append(applied, made.Label)
			}
		}
		if notes := strings.Join(r.Notes, "\n"); !slices.Equal(applied, c.applied) || !strings.Contains(notes, c.note) {
			t.Errorf("applied %q, want %q and the note %q in:\n%s", applied, c.applied, c.note, notes)
		}
	}
}
