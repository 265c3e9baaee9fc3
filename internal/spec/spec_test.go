package spec

import (
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestTheCommandThatFlagsAmountTo(t *testing.T) {
	applyPaste := "a.b: Creating...\n\nError: no"
	for name, c := range map[string]struct {
		flags  Flags
		kind   trial.Kind
		word   string
		replan bool
	}{
		"nothing":            {Flags{}, trial.PlanOnly, "plan", false},
		"--destroy":          {Flags{Destroy: true}, trial.FencedApply, "destroy", false},
		"validate":           {Flags{Typed: []string{"tofu", "validate"}}, trial.Validate, "validate", false},
		"import":             {Flags{Typed: []string{"import", "a.b", "c"}}, trial.Import, "import", false},
		"test":               {Flags{Typed: []string{"test"}}, trial.FencedCommand, "test", false},
		"a real test":        {Flags{Typed: []string{"test"}, AllowWrites: true}, trial.RealTest, "test", false},
		"a perpetual diff":   {Flags{Apply: true, FailOn: "change"}, trial.FencedApply, "apply", true},
		"an apply's timeout": {Flags{Apply: true, FailOn: "timeout"}, trial.FencedApply, "apply", false},
		"a pasted apply":     {Flags{Like: &applyPaste}, trial.FencedApply, "apply", false},
		"a paste, overruled": {Flags{Like: &applyPaste, Typed: []string{"plan"}}, trial.PlanOnly, "plan", false},
	} {
		s, err := New(c.flags)
		if got := s.Command; err != nil || got.Kind != c.kind || got.Name() != c.word || got.Replan != c.replan {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestFlagsThatDoNotGoWithTheCommand(t *testing.T) {
	applyPaste := "a.b: Creating...\n\nError: no"
	for want, flags := range map[string]Flags{
		"does not go with destroy":  {Destroy: true, FailOn: "change"},
		"does not go with validate": {Typed: []string{"validate"}, FailOn: "replace"},
		"leave out --jobs":          {FailOn: "timeout", Jobs: 2},
		"import takes neither":      {Typed: []string{"import", "a.b", "c"}, Targets: []string{"a.b"}},
		"test reads no state":       {Typed: []string{"test"}, State: "s"},
		"--allow-writes needs":      {Like: &applyPaste, AllowWrites: true},
		"go into a --script":        {Typed: []string{"state", "rm", "a.b"}},
	} {
		if _, err := New(flags); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
