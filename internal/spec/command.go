package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tfbisect/tfbisect/internal/recording"
	"github.com/tfbisect/tfbisect/internal/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/workspace"
)

// readRecording returns the manifest of the recording that stands in the place of a directory, or nil.
func readRecording(f Flags) (*recording.Manifest, error) {
	if !recording.Is(f.Dir) {
		return nil, nil
	}
	r, err := recording.Load(f.Dir)
	if err != nil {
		return nil, err
	}
	return &r.Manifest, r.Close()
}

// terraformCommand returns the command that was recorded or typed after --, or else the one that the flags
// or the pasted output speak for.
func terraformCommand(f Flags, recorded *recording.Manifest, pasted tfcmd.Command) (c tfcmd.Command, err error) {
	switch {
	case recorded != nil && (recorded.Issue == nil || len(f.Typed) == 0):
		if c, err = recorded.Terraform(); err != nil {
			return c, err
		}
		// Only with --apply is it the plan after the apply that counts. An issue's command was chosen by the flags.
		if err = f.conflictWithRecording(c); f.JudgesChanges() && c.Applies() && !f.Apply && recorded.Issue == nil {
			c.Name = tfcmd.Plan
		}
		return c, err
	case len(f.Typed) > 0:
		return typedCommand(f)
	case f.Destroy:
		return plainCommand(f, tfcmd.Destroy)
	case f.Apply:
		return plainCommand(f, tfcmd.Apply)
	case pasted.Applies() && f.Script == "" && !f.AllowWrites: // real changes are never made on a paste's word
		return plainCommand(f, pasted.Name)
	}
	return plainCommand(f, tfcmd.Plan)
}

// plainCommand returns a command that has only the implied options.
func plainCommand(f Flags, name string) (tfcmd.Command, error) {
	c, err := tfcmd.Parse(append([]string{name}, f.Implied...))
	if err != nil {
		return c, err
	}
	return c, c.CheckRepeatable()
}

// WithImplied returns the spec with the options that TF_CLI_ARGS or a Terragrunt unit give its command.
func (s Spec) WithImplied(options []string) (Spec, error) {
	if len(options) == 0 {
		return s, nil
	}
	f := s.Flags
	f.Implied = options
	with, err := New(f)
	if err == nil && with.Command.Writes() && with.Command.Destroy && !s.Command.Destroy {
		err = errors.New("-destroy would have --allow-writes really destroy: give --destroy if you mean that")
	}
	if err != nil {
		return s, fmt.Errorf("with the options from TF_CLI_ARGS or the unit's extra_arguments: %w", err)
	}
	return with, nil
}

func typedCommand(f Flags) (tfcmd.Command, error) {
	args := f.Typed
	if len(args) > 0 && (args[0] == "terraform" || args[0] == "tofu") {
		args = args[1:]
	}
	if len(args) > 0 {
		args = slices.Concat(args[:1], f.Implied, args[1:])
	}
	c, err := tfcmd.Parse(args)
	switch {
	case err != nil && !c.Known():
		return c, fmt.Errorf("after --: %w. Any other can go into a --script, which is not fenced", err)
	case err != nil:
		return c, fmt.Errorf("after --: %w", err)
	case f.Apply || f.Destroy || f.Script != "":
		return c, errors.New("the command after -- says what to run: leave out --apply, --destroy and --script")
	case f.State != "" && c.State != "":
		return c, errors.New("give either --state or -state")
	}
	return c, c.CheckRepeatable()
}

func (f Flags) conflictWithRecording(recorded tfcmd.Command) error {
	const sealed = "a recording is replayed with no API, and nothing of it runs outside the fence: leave out "
	switch {
	case f.Script != "":
		return errors.New(sealed + "--script")
	case f.AllowWrites || len(f.AllowReads) > 0:
		return errors.New(sealed + "--allow-writes and --allow-reads")
	case f.State != "" || f.Workspace != "" || len(f.BackendConfig) > 0:
		return errors.New("a recording brings its own state: leave out --state, --workspace and --backend-config")
	case len(f.Typed) > 0, f.Apply && !recorded.Applies(), f.Destroy && (!recorded.Applies() || !recorded.Destroy):
		return fmt.Errorf("a recording holds the calls of its own command (%s) and of no other: "+
			"leave out --apply, --destroy and anything after --", recorded.Name)
	}
	return nil
}

// kinds says how each Terraform command is run: by default, and with --allow-writes.
var kinds = map[string]struct{ harmless, real trial.Kind }{
	tfcmd.Plan:     {harmless: trial.PlanOnly},
	tfcmd.Validate: {harmless: trial.Validate},
	tfcmd.Import:   {harmless: trial.Import},
	tfcmd.Apply:    {trial.FencedApply, trial.RealApply},
	tfcmd.Destroy:  {trial.FencedApply, trial.RealApply},
	tfcmd.Test:     {trial.FencedCommand, trial.RealTest},
}

// commandOf lays the flags over a Terraform command.
func commandOf(f Flags, typed tfcmd.Command, recorded bool) trial.Command {
	c := trial.Command{
		Kind: kinds[typed.Name].harmless, Options: typed.Options,
		Replan: f.JudgesChanges() && typed.Applies(), Timed: f.FailOn == FailOnTimeout,
	}
	switch {
	case f.Script != "":
		c.Kind, c.Shell = trial.Script, f.Script
	case f.AllowWrites:
		c.Kind, c.Reset, c.AllowReplace = kinds[typed.Name].real, f.Reset, f.AllowReplace
	}
	c.NoRefresh = c.NoRefresh || f.NoRefresh
	// --target narrows a recording, whereas Terraform adds targets together.
	if recorded && len(f.Targets) > 0 {
		c.Targets = nil
	}
	c.Targets = slices.Concat(f.Targets, c.Targets)
	if !recorded || !typed.Applies() {
		c.Word = typed.Name
	}
	return c
}

// Stateless reports whether the command reads no state, and demands no variable.
func (s Spec) Stateless() bool { return s.typed.Stateless() }

// Tests is the directory of the test files that the command reads, or "".
func (s Spec) Tests() string { return s.typed.Tests() }

// Variables are those of the flags, and then those of the command after --.
func (s Spec) Variables() []workspace.Var { return slices.Concat(s.Flags.Vars, s.typed.Vars) }

// StateFile is the one that --state or -state names, or "".
func (s Spec) StateFile() string { return cmp.Or(s.Flags.State, s.typed.State) }

// asPlan turns a command line into that of its plan.
func asPlan(typed []string) []string {
	typed = slices.Clone(typed)
	if i := slices.IndexFunc(typed, func(word string) bool { return slices.Contains(tfcmd.Names, word) }); i >= 0 {
		typed[i] = tfcmd.Plan
	}
	return typed
}
