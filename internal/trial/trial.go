// Package trial holds what the lab, the symptoms, the subjects and the search share:
// a Trial says what to run, a Runner runs it, and a Result says what happened.
package trial

import (
	"context"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/replay"
	"github.com/tfbisect/tfbisect/internal/terraform/protodata"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/workspace"
)

// A Runner turns a trial into a result: the lab in production, a table in tests.
// An error is no result, and ends whatever needed one.
type Runner interface {
	Run(ctx context.Context, t Trial) (Result, error)
}

// A Trial says all that one run needs.
type Trial struct {
	// Label names the run in progress lines and log files.
	Label  string
	Builds Builds
	// Subject is the product under test, if there is one. If it has no usable build the trial
	// is skipped, whereas a missing build of any other is an error.
	Subject Product
	Command Command
	// Config stands in for the user's configuration, if it is set.
	Config *workspace.Snapshot
	// ReadChanges asks for the changes of a plan that succeeds, and Reading says when they matter.
	ReadChanges bool
	Reading     Reading
	// DropIdentities lets a release run on a state whose resource identities it cannot decode.
	DropIdentities bool
	// Tuned and Shared are speed-ups: settings that save CPU, and one process of the subject for each command.
	Tuned, Shared bool
	// Alone is set if no other trial may run meanwhile.
	Alone bool

	// Inspect, if set, sees the sandbox as the command left it, if that ran to its end.
	Inspect func(*workspace.Sandbox)
	// Watch, if set, sees each value that a provider got or returned, before the trial ends.
	Watch func(protodata.Object)

	// Retry counts the earlier tries that proved nothing. The lab waits longer before each.
	Retry int

	Timeout time.Duration // for each Terraform command
	Fence   runner.FenceLimits
}

// A Reading says when a plan's changes are worth reading, which costs nearly as much as making the plan.
type Reading int

const (
	// Always is for a rule or a comparison that judges them.
	Always Reading = iota
	// UnlessFailed leaves them unread if an apply then fails.
	UnlessFailed
	// IfHarmful leaves them unread if nothing is destroyed or replaced.
	IfHarmful
	// WithValues is for a comparison of two configurations. It reads them even without a state,
	// and gives a digest of each planned value.
	WithValues
)

// A Phase is a step of a command. Among one command's, a run that reaches a later one has got through the earlier.
type Phase int

// The phases of a plan, an apply and a script. Any other command is one phase, whose number its
// tfcmd.Definition gives. Saved runs hold the numbers.
const (
	Planning Phase = iota
	Applying
	Scripting
	Replanning // the plan after an apply
)

// PhaseOf returns the phase of a Terraform command that makes no plan.
func PhaseOf(command string) Phase { return Phase(tfcmd.DefinitionOf(command).Phase) }

// Noun names what runs in the phase, as in "the plan".
func (p Phase) Noun() string {
	if p <= Replanning {
		return [...]string{"plan", "apply", "script", "plan after the apply"}[p]
	}
	for _, d := range tfcmd.Definitions {
		if Phase(d.Phase) == p {
			return d.Noun
		}
	}
	return "command" // of a run that a later release saved
}

// A Result is what a trial did.
type Result struct {
	// Outcome is that of the last phase that ran, with the output of all.
	runner.Outcome
	Phase Phase
	// Skipped is set if the trial was not run, or not to its end.
	Skipped *Verdict
	// Plan is set if the trial asked for the plan's changes, and the plan succeeded.
	Plan *Plan
	// Applied is the first plan, where Plan is the one after the apply.
	Applied *Plan
	// Replay is set if a recording answered the run's requests.
	Replay *replay.Use
	// Crowded is set if another trial ran meanwhile.
	Crowded bool
	// Total is how long all phases took, and Longest the slowest.
	Total, Longest time.Duration
}

// A Plan is what a successful plan would do.
type Plan struct {
	// Changes have Asked set wherever the configuration or the sandbox, and not a release, is behind them.
	Changes []runner.Change
	// Unreadable, if set, says why the changes are not known.
	Unreadable string
	// Digests are those of the planned values, by address and attribute, if the plan was read WithValues.
	Digests map[string]map[string]string
}

// Will says what an action does to a resource, in Terraform's words.
func Will(action runner.Action) string {
	return map[runner.Action]string{
		runner.Replace: "must be replaced", runner.Update: "will be updated in place", runner.Create: "will be created",
		runner.Delete: "will be destroyed", runner.Import: "will be imported",
	}[action]
}

// IsOutput reports whether a change's address is that of one of the root module's outputs.
func IsOutput(address string) bool { return strings.HasPrefix(address, "output.") }

// A NotFetchedError means that a module's version could not be fetched, which says nothing of that version.
type NotFetchedError struct{ Reason string }

func (e *NotFetchedError) Error() string { return e.Reason }
