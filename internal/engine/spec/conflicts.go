package spec

import (
	"errors"
	"fmt"

	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// A refusal is a message, and whether it applies to a request.
type refusal struct {
	applies bool
	message string
}

func firstRefusal(refusals ...refusal) error {
	for _, r := range refusals {
		if r.applies {
			return errors.New(r.message)
		}
	}
	return nil
}

// conflict finds the parts of a request that do not go together, or not with the command that they amount to.
func (r Request) conflict(c tfcmd.Command) error {
	a := r.Action
	writes := c.Definition().Writes
	canUndo := c.Applies() || c.Name == tfcmd.Test
	shapesPlan := a.NoRefresh || len(a.Targets) > 0
	failOn := "--fail-on " + symptom.NameOf(r.Rule)
	return firstRefusal(
		refusal{len(a.Line) > 0 && (a.Name != "" || a.Script != ""),
			"the command after -- says what to run: leave out --apply, --destroy and --script"},
		refusal{r.Values.State != "" && c.State != "", "give either --state or -state"},
		refusal{r.JudgesChanges() && a.Script != "", failOn + " judges tfbisect's own plan: leave out --script"},
		refusal{r.JudgesChanges() && (!c.Plans() || c.Destroy && c.Applies()),
			failOn + " judges a plan, or the plan after an apply: it does not go with " + c.Name},
		refusal{r.Timed() && r.Jobs > 1, failOn + " times one run at a time: leave out --jobs"},
		refusal{shapesPlan && !c.Plans(), c.Name + " takes neither --target nor --refresh"},
		refusal{c.Stateless() && (r.Values.State != "" || len(r.Values.BackendConfig) > 0),
			c.Name + " reads no state: leave out --state and --backend-config"},
		refusal{r.Subject.CLI && r.Subject.Provider != "", "give either --core or --provider"},
		refusal{r.Subject.Module != "" && (r.Subject.CLI || r.Subject.Provider != "" || r.Commits.Repo != ""),
			"--module goes with none of --core, --provider and --repo"},
		refusal{a.Script != "" && (writes || shapesPlan),
			"--script runs its own commands: put --apply, --destroy, --target and --refresh into the script"},
		refusal{a.AllowWrites && !canUndo, "--allow-writes needs --apply or --destroy, or test after --"},
		refusal{len(a.AllowReads) > 0 && (!writes || a.AllowWrites),
			"--allow-reads needs --apply or --destroy behind the fence: anything else reads freely"},
		refusal{a.Reset != "" && !a.AllowWrites,
			"--reset needs --allow-writes: otherwise nothing is changed that would need resetting"},
		refusal{a.AllowReplace && a.Reset == "",
			"--allow-replace needs --allow-writes and --reset CMD, which must restore what is replaced"},
		refusal{r.Commits.Build != "" && r.Commits.Repo == "", "--build needs --repo"},
		refusal{r.Subject.CLI && r.Commits.Repo != "", "--repo searches a provider's commits: leave it out with --core"},
		refusal{r.Repeat < 0 || r.Jobs < 0 || r.Timeout < 0, "--repeat, --jobs and --timeout cannot be negative"},
	)
}

// conflictWith finds what a request asks that an input cannot give.
func (r Request) conflictWith(origin trial.Origin) error {
	a := r.Action
	line, _ := a.ParseLine() // zero if there is none
	sealed := origin.Sealed != ""
	leaveOut := origin.Sealed + ": leave out "
	namesState := r.Values.State != "" || line.State != "" || r.Values.Workspace != "" || len(r.Values.BackendConfig) > 0
	err := firstRefusal(
		refusal{sealed && a.Script != "", leaveOut + "--script"},
		refusal{sealed && (a.AllowWrites || len(a.AllowReads) > 0), leaveOut + "--allow-writes and --allow-reads"},
		refusal{sealed && namesState, leaveOut + "--state, --workspace and --backend-config. Its state is in the file"},
		refusal{origin.FixedModules != "" && r.Subject.Module != "", origin.FixedModules},
	)
	if err != nil || origin.Recorded == nil {
		return err
	}
	own := origin.Recorded.Command
	if len(a.Line) > 0 || a.Name != "" && !own.Applies() || a.Name == tfcmd.Destroy && !own.Destroy {
		return fmt.Errorf("a recording holds the calls of its own command (%s) and of no other: "+
			"leave out --apply, --destroy and anything after --", own.Name)
	}
	return nil
}
