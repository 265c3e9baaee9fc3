package trial

import "github.com/tfbisect/tfbisect/internal/terraform/tfcmd"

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
	// ReadOnly runs a Terraform command that makes no plan and does not write, such as validate.
	ReadOnly
	// FencedCommand runs one that makes no plan and writes, such as test, where nothing can change.
	FencedCommand
	// RealTest really applies the tests.
	RealTest
)

// A Command says what a trial runs. The zero value is a plain plan.
type Command struct {
	Kind Kind
	tfcmd.Options
	// Word is the Terraform command that the user typed, if they did.
	Word string

	// Replan follows an apply with a second plan, which is then the one whose changes count.
	Replan bool
	// Timed is set if outlasting the timeout is the failure, so that nothing else may slow a run.
	Timed bool

	// Shell is the command line of a Script.
	Shell string

	// Reset undoes real changes, and AllowReplace lets an apply replace what the state holds.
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
		return tfcmd.Destroy
	case c.Kind == PlanOnly:
		return tfcmd.Plan
	}
	return tfcmd.Apply
}

// TerraformName is the Terraform command whose settings apply. For a script, those are a plan's.
func (c Command) TerraformName() string {
	if c.Kind == Script {
		return tfcmd.Plan
	}
	return c.Name()
}

// UpTo leaves out the phases after the given one, which have no bearing on what failed in it.
func (c Command) UpTo(phase Phase) Command {
	if phase == Planning && c.Applies() {
		c.Kind = PlanOnly
		c.Replan = false
	}
	return c
}

// Creating returns the fenced apply that makes a state for a command which plans.
func (c Command) Creating() Command {
	options := c.Options
	options.Destroy = false
	options.RefreshOnly = false
	return Command{Kind: FencedApply, Options: options}
}

// Plans reports whether the command is a plan or begins with one.
func (c Command) Plans() bool { return c.Kind == PlanOnly || c.Applies() }

// Applies reports whether the command applies a plan.
func (c Command) Applies() bool { return c.Kind == FencedApply || c.Kind == RealApply }

// Fenced reports whether the command makes changes, and the fence keeps them in.
func (c Command) Fenced() bool { return c.Kind == FencedApply || c.Kind == FencedCommand }

// Writes reports whether the command really makes changes.
func (c Command) Writes() bool { return c.Kind == RealApply || c.Kind == RealTest }

// Harmless reports whether it is known that running the command changes nothing. Only
// such a command is tuned, narrowed to a part of the configuration, or run for a side question.
func (c Command) Harmless() bool { return !c.Writes() && c.Kind != Script }

// MayNarrow reports whether targets may stand in for the whole configuration.
func (c Command) MayNarrow() bool {
	return c.Plans() && c.Harmless() && !c.Timed && !c.GenerateConfig && len(c.Targets) == 0
}
