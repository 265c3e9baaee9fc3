package trial

import (
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// An Origin is what an input says of itself before anything of it is run. The user's own directory says nothing.
type Origin struct {
	// Path is the input as the user named it.
	Path string
	// Sealed is set if it may be a stranger's, and so runs with no network and none of the user's files.
	// It says so, as the beginning of a message.
	Sealed string
	// FixedModules, if set, says why its modules cannot be tried in other versions, and what to do instead.
	FixedModules string
	// Recorded is set if recorded calls answer in the place of the APIs.
	Recorded *Recorded
	// Reported is set if it describes its own failure.
	Reported *Reported
}

// Recorded is the one command whose calls an input holds.
type Recorded struct {
	Command tfcmd.Command
	// Failed is set if it ended in an error, and Reduced if `tfbisect reduce` has written the input.
	Failed, Reduced bool
}

// Reported is what someone has written about a failure of theirs.
type Reported struct {
	// Command is the one that failed, and Evidence says how that is known, as the end of a sentence.
	// CommandLacks names what it would need to be run. A plan then stands in its place.
	Command                tfcmd.Command
	Evidence, CommandLacks string

	// Failure is nil if they show none. Output is the text that it was read from, after the releases that they ran.
	Failure *failure.Failure
	Output  string
	// Change is the heading of a planned change that they may mean instead, and Replaces says whether it is that.
	// Lines are those of the plan that matter.
	Change   string
	Replaces bool
	Lines    []PlanLine

	HasState bool
	// Versioned are the addresses of the providers whose release they name.
	Versioned []string
	// Missing names what the configuration needs and they left out. Unset are its variables without a value.
	Missing, Unset []string
	// Notes say what was taken from their text, changed and left out.
	Notes []string
	// AskForMore is a request, fit to be posted, for what would make their failure reproducible.
	// It is empty if nothing would.
	AskForMore string
}
