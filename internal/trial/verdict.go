package trial

import "github.com/tfbisect/tfbisect/bisect"

// A Verdict says what one run shows about one symptom.
type Verdict struct {
	Is    bisect.Verdict `json:"is"`
	Cause Cause          `json:"cause"`
	// Reason says the same as Cause in a sentence, which may quote a provider.
	Reason string `json:"reason"`
	// Hidden is set if a crash may have come before the symptom could show.
	Hidden bool `json:"hidden,omitempty"`
	// DiffersIn lists the fields that a replayed write or the recorded one leaves out, and the other sends empty.
	DiffersIn string `json:"differs_in,omitempty"`
}

// A Cause is why a run got its verdict. The values appear in JSON reports.
type Cause string

// The cause of a bad verdict.
const Shown Cause = "shown"

// Causes of a good verdict.
const (
	Ended        Cause = "ended"         // the run got to its end, or past the symptom's phase
	OtherErrors  Cause = "other_errors"  // all that remains are errors that the start release gave too
	OtherChanges Cause = "other_changes" // the plan lacks this change, and has others
)

// Causes of a different verdict.
const (
	Crashed Cause = "crash"
	Failed  Cause = "error"
)

// Causes of an untestable verdict.
const (
	NoBuild      Cause = "no_build"      // none for this platform and CLI, or none that can be trusted
	NotFetched   Cause = "not_fetched"   // it is not in the cache, and its source is out of reach
	CannotLoad   Cause = "cannot_load"   // the provider's schema does not load
	NewerState   Cause = "newer_state"   // the state was written by a later release
	Rejected     Cause = "rejected"      // the schema rejects the configuration
	Transient    Cause = "transient"     // the network or the API failed
	CutShort     Cause = "cut_short"     // a timeout or a flood of output
	NearLimit    Cause = "near_limit"    // it ended in time once, and timed out once
	Inconclusive Cause = "inconclusive"  // no summary, no trace, or a plan that cannot be read
	Skipped      Cause = "skipped"       // the script said so
	BadScript    Cause = "bad_script"    // the shell could not run the script
	Destructive  Cause = "not_permitted" // a real apply would have done what was not allowed
	Discarded    Cause = "discarded"     // what a fenced apply made did not last until the plan after it
)

// Temporary reports whether a release was kept from a verdict by something that may be gone tomorrow.
func (c Cause) Temporary() bool { return c == NotFetched || c == Transient }

// AtFence is the cause of a good or an untestable verdict on a run that the fence stopped.
const AtFence Cause = "fence"

// Causes of a verdict on a replayed run that asked for something that was not recorded.
const (
	EndOfRecording Cause = "end_of_recording" // good: it had taken the replies that the failure needs
	NotRecorded    Cause = "not_recorded"     // untestable: it had not
	OtherRequest   Cause = "other_request"    // untestable: the recorded replies do not hold for the write that it sends
)

// Untestable makes a verdict of that kind.
func Untestable(cause Cause, reason string) Verdict {
	return Verdict{Is: bisect.Untestable, Cause: cause, Reason: reason}
}

// Good makes a verdict of that kind.
func Good(cause Cause, reason string) Verdict {
	return Verdict{Is: bisect.Good, Cause: cause, Reason: reason}
}
