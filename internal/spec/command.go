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
	r, err := recording.Open(f.Dir)
	if err != nil {
		return nil, err
	}
	return &r.Manifest, r.Close()
}

// terraformCommand returns the command that was typed after --, or else recorded. It is zero if there is neither.
func terraformCommand(f Flags, recorded *recording.Manifest) (c tfcmd.Command, err error) {
	switch {
	case recorded != nil:
		if c, err = recorded.Terraform(); err != nil {
			return c, err
		}
		err = f.conflictWithRecording(c)
	case len(f.Typed) > 0:
		c, err = typedCommand(f)
	}
	// --fail-on judges the plan of any command.
	if f.FailOn != "" && recorded != nil {
		c.Name = "plan"
	}
	return c, err
}

func typedCommand(f Flags) (tfcmd.Command, error) {
	args := f.Typed
	if args[0] == "terraform" || args[0] == "tofu" {
		args = args[1:]
	}
	c, err := tfcmd.Parse(args)
	switch {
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

// withOptions lays a Terraform command's options over those that the flags gave.
func withOptions(c trial.Command, typed tfcmd.Command, recorded bool) trial.Command {
	c.Destroy, c.NoRefresh = c.Destroy || typed.Destroy, c.NoRefresh || typed.NoRefresh
	c.RefreshOnly, c.Replace, c.Parallelism = typed.RefreshOnly, typed.Replace, typed.Parallelism
	// --target narrows a recording, whereas Terraform adds targets together.
	if !recorded || len(c.Targets) == 0 {
		c.Targets = slices.Concat(c.Targets, typed.Targets)
	}
	if !recorded || !typed.Applies() {
		c.Word = typed.Name
	}
	return c
}

// Variables are those of the flags, and then those of the command after --.
func (s Spec) Variables() []workspace.Var { return slices.Concat(s.Flags.Vars, s.typed.Vars) }

// StateFile is the one that --state or -state names, or "".
func (s Spec) StateFile() string { return cmp.Or(s.Flags.State, s.typed.State) }

// asPlan turns a command line into that of its plan.
func asPlan(typed []string) []string {
	typed = slices.Clone(typed)
	if i := slices.IndexFunc(typed, func(word string) bool { return slices.Contains(tfcmd.Names, word) }); i >= 0 {
		typed[i] = "plan"
	}
	return typed
}
