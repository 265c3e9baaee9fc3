package spec

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
)

var pastedApply, _ = symptom.NewLike("a.b: Creating...\n\nError: no", "")

func TestTheCommandThatARequestAmountsTo(t *testing.T) {
	for name, c := range map[string]struct {
		request Request
		kind    trial.Kind
		word    string
		replan  bool
	}{
		"nothing":            {Request{}, trial.PlanOnly, "plan", false},
		"--destroy":          {Request{Action: Action{Name: tfcmd.Destroy}}, trial.FencedApply, "destroy", false},
		"validate":           {Request{Action: Action{Line: []string{"tofu", "validate"}}}, trial.ReadOnly, "validate", false},
		"import":             {Request{Action: Action{Line: []string{"import", "a.b", "c"}}}, trial.ReadOnly, "import", false},
		"test":               {Request{Action: Action{Line: []string{"test"}}}, trial.FencedCommand, "test", false},
		"a real test":        {Request{Action: Action{Line: []string{"test"}, AllowWrites: true}}, trial.RealTest, "test", false},
		"a perpetual diff":   {Request{Rule: symptom.AnyChange{}, Action: Action{Name: tfcmd.Apply}}, trial.FencedApply, "apply", true},
		"an apply's timeout": {Request{Rule: symptom.Hang{}, Action: Action{Name: tfcmd.Apply}}, trial.FencedApply, "apply", false},
		"a pasted apply":     {Request{Rule: pastedApply}, trial.FencedApply, "apply", false},
		"a paste, overruled": {Request{Rule: pastedApply, Action: Action{Line: []string{"plan"}}}, trial.PlanOnly, "plan", false},
	} {
		s, err := New(c.request, trial.Origin{})
		if got := s.Command; err != nil || got.Kind != c.kind || got.Name() != c.word || got.Replan != c.replan {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

// The other conflicts are in internal/cli's TestRefusals.
func TestAPasteAloneAllowsNoWrites(t *testing.T) {
	_, err := New(Request{Rule: pastedApply, Action: Action{AllowWrites: true}}, trial.Origin{})
	if err == nil || !strings.Contains(err.Error(), "--allow-writes") {
		t.Errorf("got %v", err)
	}
}
