package spec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/issue"
	"github.com/tfbisect/tfbisect/internal/recording"
	"github.com/tfbisect/tfbisect/internal/tfcmd"
	"github.com/tfbisect/tfbisect/internal/tflang"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/words"
	"github.com/tfbisect/tfbisect/workspace"
)

// Issue is set if Flags.Dir is an issue's text. Recording is then what that was read into.
func (s Spec) Issue() *issue.Issue {
	if s.Recording == nil {
		return nil
	}
	return s.Recording.Issue
}

const sealedNote = "The configuration is a stranger's, so every command ran behind a sealed fence: " +
	"with no network, no account and none of your files."

// withIssue fills in from an issue's text what the flags leave open, and gives m the command that is to be run.
func (f Flags) withIssue(m *recording.Manifest) (Flags, error) {
	is := m.Issue
	if is.Failure == nil && is.Change.Heading != "" && !f.namesFailure() && !f.Destroy && len(f.Typed) == 0 {
		if f.FailOn = FailOnChange; is.Change.Replaces {
			f.FailOn = FailOnReplace
		}
		f.Notes = append(slices.Clip(f.Notes), fmt.Sprintf("The text has no error, but a plan in which %s, "+
			"so --fail-on %s was assumed.", words.Shorten(is.Change.Heading, 200), f.FailOn))
	}
	if f.needsApplyFirst(is) && f.Good == "" {
		f.Apply = true
		f.Notes = append(slices.Clip(f.Notes), "The text has no state, so --fail-on judges the plan after an apply.")
	}
	command, err := f.commandForIssue(is)
	if err == nil {
		err = f.conflictWithIssue(command)
	}
	if err != nil {
		return f, err
	}
	m.Command, m.Options = command.Name, command.Args()
	if missing := f.missingFrom(is, command); len(missing) > 0 {
		return f, fmt.Errorf("%s does not hold all that a run needs. It lacks:\n  - %s\n"+
			"Add that to the file, or delete the blocks that need it. Or ask the reporter for a recording:\n%s",
			f.Dir, strings.Join(missing, "\n  - "), issue.AskForRecording)
	}
	f.Notes = slices.Concat(f.Notes, []string{sealedNote}, is.Notes)
	if !f.namesCommand() {
		f.Notes = append(f.Notes, fmt.Sprintf("The command is `%s`, %s.",
			strings.Join(append([]string{command.Name}, command.Args()...), " "), is.Command.Evidence))
	}
	if !f.namesFailure() {
		f.Like = new(is.Releases() + "\n" + is.Output)
		f.Notes = append(f.Notes, "The failure was taken from the text: "+words.Shorten(is.Failure.Message, 200))
	}
	return f, nil
}

// needsApplyFirst reports whether a plan's changes are to be judged, and only an apply can give it a state.
func (f Flags) needsApplyFirst(is *issue.Issue) bool {
	return f.JudgesChanges() && is.State == "" && !f.Apply && !f.Destroy && len(f.Typed) == 0
}

// AsUpgrade returns the spec for plans on a state that an apply with --good has made, if an issue calls for that.
func (s Spec) AsUpgrade() (_ Spec, calledFor bool) {
	if s.Issue() == nil || !s.Flags.needsApplyFirst(s.Issue()) {
		return s, false
	}
	s.Command = s.Command.UpTo(trial.Planning)
	return s, true
}

func (f Flags) namesFailure() bool { return f.Match != "" || f.Like != nil || f.FailOn != "" }

func (f Flags) namesCommand() bool {
	return f.Apply || f.Destroy || len(f.Typed) > 0 || f.JudgesChanges()
}

func (f Flags) commandForIssue(is *issue.Issue) (tfcmd.Command, error) {
	switch {
	case len(f.Typed) > 0:
		return typedCommand(f)
	case f.Destroy:
		return tfcmd.Parse([]string{tfcmd.Destroy})
	case f.Apply || f.needsApplyFirst(is):
		return tfcmd.Parse([]string{tfcmd.Apply})
	case f.JudgesChanges():
		return tfcmd.Parse([]string{tfcmd.Plan})
	}
	return is.Command.Command, nil
}

func (f Flags) conflictWithIssue(command tfcmd.Command) error {
	const sealed = "an issue's code is a stranger's, and runs with no network and none of your files: leave out "
	switch {
	case f.Script != "":
		return errors.New(sealed + "--script")
	case f.AllowWrites || len(f.AllowReads) > 0:
		return errors.New(sealed + "--allow-writes and --allow-reads")
	case f.State != "" || command.State != "" || f.Workspace != "" || len(f.BackendConfig) > 0:
		return errors.New(sealed + "--state, --workspace and --backend-config. A state can be pasted into the file")
	case f.Module != "":
		return errors.New(sealed + "--module")
	}
	return nil
}

// missingFrom lists what neither the text nor the flags give.
func (f Flags) missingFrom(is *issue.Issue, command tfcmd.Command) []string {
	missing := slices.Clone(is.Missing)
	if is.Command.Lacks != "" && !f.namesCommand() {
		missing = append(missing, is.Command.Lacks)
	}
	if unset := withoutValues(is.Unset, slices.Concat(f.Vars, command.Vars)); len(unset) > 0 && !command.Stateless() {
		missing = append(missing, fmt.Sprintf("a value for %s: give --var %s=VALUE, or --var-file for lists and maps",
			words.List(unset), unset[0]))
	}
	if why := f.needsState(is, command); why != "" && is.State == "" {
		missing = append(missing, "a state, "+why+": paste terraform.tfstate into a code fence")
	}
	if is.Failure == nil && !f.namesFailure() {
		missing = append(missing, "a failure: it has no stack trace and no \"Error:\". Paste the output, "+
			"or say what fails with --match, --like or --fail-on")
	}
	return missing
}

// needsState says why the failure cannot show in an empty state, or returns "" if it may.
func (f Flags) needsState(is *issue.Issue, command tfcmd.Command) string {
	switch {
	case command.Destroy:
		return "without which a destroy has nothing to do"
	case command.RefreshOnly:
		return "without which there is nothing to refresh"
	case command.Name == tfcmd.Plan && f.JudgesChanges():
		return "without which a plan can only create"
	case !f.namesFailure() && is.Failure != nil && is.Failure.RPC == "UpgradeResourceState":
		return "as the crash comes while an old one is upgraded"
	}
	return ""
}

// withoutValues returns those of the names that no --var or --var-file sets.
func withoutValues(names []string, given []workspace.Var) []string {
	var set []string
	for _, v := range given {
		name, _, _ := strings.Cut(v.Assignment, "=")
		if set = append(set, name); v.File == "" {
			continue
		}
		file, err := tflang.ReadVarFile(v.File)
		if err != nil {
			return nil // the lab says what is wrong with the file
		}
		set = slices.AppendSeq(set, maps.Keys(file.Values))
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(set, name) })
}
