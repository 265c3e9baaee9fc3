package symptom

import (
	"testing"

	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestUnreached(t *testing.T) {
	const get = "no usable build: cannot fetch the modules: exit status 1 Error: "
	for verdict, want := range map[trial.Verdict]bool{
		trial.Untestable(trial.NotFetched, "its source is out of reach"):                   true,
		trial.Untestable(trial.NoBuild, get+"Failed to download module on main.tf line 1"): true,
		trial.Untestable(trial.NoBuild, get+"Error accessing remote module registry"):      true,
		trial.Untestable(trial.NoBuild, "write main.tf: no space left on device"):          true,
		trial.Untestable(trial.NoBuild, get+"Unclosed configuration block"):                false,
		trial.Untestable(trial.NoBuild, get+"Unreadable module subdirectory"):              false,
		trial.Untestable(trial.NoBuild, "no build for linux_amd64"):                        false,
	} {
		if got := (Observation{Inconclusive: &verdict}).Unreached(); got != want {
			t.Errorf("%s: got %v", verdict.Reason, got)
		}
	}
}
