package spec

import (
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// ParseLine reads the action's Terraform command, which may begin with the CLI's name.
func (a Action) ParseLine() (tfcmd.Command, error) {
	args := a.Line
	if len(args) > 0 && (args[0] == "terraform" || args[0] == "tofu") {
		args = args[1:]
	}
	if len(args) > 0 {
		args = slices.Concat(args[:1], a.Implied, args[1:])
	}
	c, err := tfcmd.Parse(args)
	switch {
	case err != nil && !c.Known():
		return c, fmt.Errorf("after --: %w. Any other can go into a --script, which is not fenced", err)
	case err != nil:
		return c, fmt.Errorf("after --: %w", err)
	}
	return c, c.CheckRepeatable()
}

// plain returns a command that has only the implied options.
func (a Action) plain(name string) (tfcmd.Command, error) {
	c, err := tfcmd.Parse(append([]string{name}, a.Implied...))
	if err != nil {
		return c, err
	}
	return c, c.CheckRepeatable()
}

// terraformCommand returns the command that was recorded or asked for, or else the one that a report speaks for.
func (s Spec) terraformCommand() (tfcmd.Command, error) {
	a := s.Action
	recorded := s.Origin.Recorded
	reported := s.Origin.Reported
	switch {
	case recorded != nil:
		c := recorded.Command
		// Only if an apply is asked for is it the plan after that which counts.
		if s.JudgesChanges() && c.Applies() && a.Name != tfcmd.Apply {
			c.Name = tfcmd.Plan
		}
		return c, nil
	case len(a.Line) > 0:
		return a.ParseLine()
	case a.Name != "":
		return a.plain(a.Name)
	case reported != nil && s.needsApplyFirst():
		return a.plain(tfcmd.Apply)
	case reported != nil && !s.JudgesChanges():
		return reported.Command, nil
	case s.PastedCommand().Applies() && a.Script == "" && !a.AllowWrites: // no real change on a paste's word
		return a.plain(s.PastedCommand().Name)
	}
	return a.plain(tfcmd.Plan)
}

// command lays the action over the Terraform command.
func (s Spec) command() trial.Command {
	a := s.Action
	c := trial.Command{
		Kind: kindOf(s.terraform.Definition(), a), Options: s.terraform.Options,
		Replan: s.JudgesChanges() && s.terraform.Applies(), Timed: s.Timed(),
		Shell: a.Script, Reset: a.Reset, AllowReplace: a.AllowReplace,
	}
	c.NoRefresh = c.NoRefresh || a.NoRefresh
	// The user's targets narrow a command that came with the input, whereas Terraform adds targets together.
	cameWithInput := s.Origin.Sealed != ""
	if cameWithInput && len(a.Targets) > 0 {
		c.Targets = nil
	}
	c.Targets = slices.Concat(a.Targets, c.Targets)
	if !cameWithInput || !s.terraform.Applies() {
		c.Word = s.terraform.Name
	}
	return c
}

// kindOf says how a Terraform command is run.
func kindOf(d tfcmd.Definition, a Action) trial.Kind {
	switch {
	case a.Script != "":
		return trial.Script
	case !d.Writes && d.Plans:
		return trial.PlanOnly
	case !d.Writes:
		return trial.ReadOnly
	case d.Plans && a.AllowWrites:
		return trial.RealApply
	case d.Plans:
		return trial.FencedApply
	case d.Name == tfcmd.Test && a.AllowWrites:
		return trial.RealTest
	}
	return trial.FencedCommand
}
