package symptom

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/replay"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// An Observation is all that verdicts need to know of one run. Saved runs hold it as JSON.
type Observation struct {
	Phase trial.Phase `json:"phase"`
	// Ended is set if the command ran to its end.
	Ended bool `json:"ended,omitempty"`
	// Outlasted is set if it was stopped for the timeout.
	Outlasted bool `json:"outlasted,omitempty"`
	// Inconclusive is the verdict of a run that can prove no symptom absent.
	Inconclusive *trial.Verdict `json:"void,omitempty"`
	// Failures are the crash, if there is one, and then each error.
	Failures []Symptom `json:"failures,omitempty"`
	Warnings []Symptom `json:"warnings,omitempty"`
	// Matches is set if the run failed with output that fits --match.
	Matches bool   `json:"matches,omitempty"`
	Plan    *Plan  `json:"plan,omitempty"`
	Fence   *Fence `json:"fence,omitempty"`
	// Applied is the first plan, where Plan is the one after the apply.
	Applied *Plan `json:"applied,omitempty"`
	// Tests holds the run blocks that were not skipped, and whether each passed.
	Tests map[string]bool `json:"tests,omitempty"`
	// Replay is set if a recording answered the run's requests.
	Replay *replay.Use `json:"replay,omitempty"`
	// UnreadableIdentities are the resource types whose identities in the state the providers cannot decode.
	UnreadableIdentities []string `json:"unreadable_identities,omitempty"`
	// Reads is how many instances it refreshed or read.
	Reads int `json:"reads,omitempty"`
	// Printed is the end of the output of a script, or of a run without a summary.
	Printed string `json:"printed,omitempty"`
	// Took is how long the last phase took, or under Hang the slowest.
	Took time.Duration `json:"took"`
}

// Exit codes with a meaning of their own: the first as in git bisect run, the others the shell's.
const (
	scriptSkip          = 125
	scriptNotExecutable = 126
	scriptNotFound      = 127
)

// Observe reads a result.
func Observe(res trial.Result) Observation {
	o := Observation{Phase: res.Phase, Took: res.Took, Plan: planOf(res.Plan), Fence: fenceOf(res)}
	o.UnreadableIdentities = res.UnreadableIdentities
	o.Replay = res.Replay
	o.Outlasted = res.Hang != nil
	o.Warnings = warningsIn(res.Output)
	o.Reads = readsIn(res.Output)
	o.Applied = planOf(res.Applied)
	o.Tests = res.Tests
	switch {
	case res.Skipped != nil:
		o.Inconclusive = res.Skipped
	case res.Cut != "":
		o.Inconclusive = new(trial.Untestable(trial.CutShort, res.Cut))
	case res.Phase == trial.Scripting:
		o.readScript(res)
	case res.Complete:
		o.Ended = true
	case res.Failure != nil:
		o.readFailure(res.Failure)
	case o.Fence == nil || !o.Fence.stoppedIt():
		o.Inconclusive = new(trial.Untestable(trial.Inconclusive, fmt.Sprintf("exited with %d and no summary", res.ExitCode)))
		o.Printed = lastLines(res.Output)
	}
	return o
}

func (o *Observation) readFailure(f *failure.Failure) {
	if f.LostTrace() {
		o.Inconclusive = new(trial.Untestable(trial.Inconclusive, "died without a trace"))
	} else if f.Kind == failure.Crash {
		o.Failures = []Symptom{Of(*f)}
	}
	// Once a plugin has died, every other call fails or is called off.
	died := f.Kind == failure.Crash || f.LostTrace()
	own := slices.DeleteFunc(slices.Clone(f.Errors), func(d failure.Diagnostic) bool { return died && d.Interrupted() })
	o.Failures = append(o.Failures, ofErrors(own)...)
}

// readScript lets the exit code say whether the run failed, and the output say how.
func (o *Observation) readScript(res trial.Result) {
	o.Printed = lastLines(res.Output)
	exited := fmt.Sprintf("the script exited with %d", res.ExitCode)
	switch {
	case res.ExitCode == 0:
		o.Ended = true
	case res.ExitCode == scriptSkip:
		o.Inconclusive = new(trial.Untestable(trial.Skipped, exited))
	case res.ExitCode == scriptNotExecutable || res.ExitCode == scriptNotFound:
		o.Inconclusive = new(trial.Untestable(trial.BadScript,
			fmt.Sprintf("the script could not be run (exit %d)", res.ExitCode)))
	case res.Failure != nil:
		o.readFailure(res.Failure)
	default:
		o.Failures = []Symptom{Of(failure.Failure{Kind: failure.Script, Message: exited})}
	}
}

// lastLines returns as much of the end of an output as is worth showing.
func lastLines(output string) string {
	const most = 40
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return strings.Join(lines[max(0, len(lines)-most):], "\n")
}

// Crash returns the run's crash, if it had one with a trace.
func (o Observation) Crash() (Symptom, bool) {
	if len(o.Failures) == 0 || o.Failures[0].Kind != failure.Crash {
		return Symptom{}, false
	}
	return o.Failures[0], true
}

// WithCrashAs returns a copy whose crash counts as the given one.
func (o Observation) WithCrashAs(crash Symptom) Observation {
	o.Failures = slices.Clone(o.Failures)
	o.Failures[0].Key = crash.Key
	return o
}

// WorthRetrying reports whether the same trial may well give a verdict where this run gave none.
func (o Observation) WorthRetrying() bool {
	if _, crashed := o.Crash(); crashed || o.Phase == trial.Scripting {
		return false
	}
	return o.Inconclusive != nil && o.Inconclusive.Cause == trial.Inconclusive || slices.ContainsFunc(o.Failures, Symptom.transient)
}

// Masked returns a copy whose text has been through mask. It gives the same verdicts.
func (o Observation) Masked(mask func(string) string) Observation {
	o.Failures = maskAll(o.Failures, mask)
	o.Warnings = maskAll(o.Warnings, mask)
	o.Printed = mask(o.Printed)
	if o.Inconclusive != nil {
		o.Inconclusive = new(*o.Inconclusive)
		o.Inconclusive.Reason = mask(o.Inconclusive.Reason)
	}
	if o.Fence != nil {
		o.Fence = o.Fence.masked(mask)
	}
	if o.Replay != nil {
		o.Replay = maskedUse(*o.Replay, mask)
	}
	o.Plan = o.Plan.masked(mask)
	o.Applied = o.Applied.masked(mask)
	return o
}

func maskAll(symptoms []Symptom, mask func(string) string) (masked []Symptom) {
	for _, s := range symptoms {
		masked = append(masked, s.Masked(mask))
	}
	return masked
}
