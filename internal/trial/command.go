package trial

// A Kind is a way to run a configuration.
type Kind int

const (
	// PlanOnly makes a plan.
	PlanOnly Kind = iota
	// FencedApply plans, and applies where nothing can change.
	FencedApply
	// RealApply plans, really applies, and cleans up.
	RealApply
	// Script runs the user's shell command.
	Script
)

// A Command says what a trial runs. The zero value is a plain plan.
type Command struct {
	Kind Kind

	// Options of the plan.
	Destroy, NoRefresh, RefreshOnly bool
	Targets, Replace                []string
	Parallelism                     int // 0 for the CLI's default
	// Word is the Terraform command that the user typed, if they did.
	Word string

	// Shell is the command line of a Script.
	Shell string

	// Reset undoes a RealApply, and AllowReplace lets one replace what the state holds.
	Reset        string
	AllowReplace bool
}

// Name is the command as reports give it.
func (c Command) Name() string {
	switch {
	case c.Kind == Script:
		return "script"
	case c.Word != "":
		return c.Word
	case c.Destroy:
		return "destroy"
	case c.Kind == PlanOnly:
		return "plan"
	}
	return "apply"
}

// UpTo leaves out the phases after the given one, which have no bearing on what failed in it.
func (c Command) UpTo(phase Phase) Command {
	if phase == Planning && c.Kind != Script {
		c.Kind = PlanOnly
	}
	return c
}

// Harmless reports whether it is known that running the command changes nothing. Only
// such a command is tuned, narrowed to a part of the configuration, or run for a side question.
func (c Command) Harmless() bool { return c.Kind == PlanOnly || c.Kind == FencedApply }
