package spec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

const (
	sealedNote = "The configuration is untrusted, so every command ran behind a sealed fence: " +
		"with no network, no account and none of your files."
	// AfterApplyNote explains an apply that nobody asked for.
	AfterApplyNote = "The text has no state, so --fail-on judges the plan after an apply."
)

// takeFrom fills in what the request leaves open from the input's own report of its failure.
func (s *Spec) takeFrom(report *trial.Reported) error {
	mayMeanPlan := s.Action.Name != tfcmd.Destroy && len(s.Action.Line) == 0
	if s.Rule == nil && report.Failure == nil && report.Change != "" && mayMeanPlan {
		s.Rule = &symptom.PastedPlan{Replaces: report.Replaces, Lines: report.Lines}
		s.note("The text has no error, but a plan in which %s, so the changes that it shows were searched for. "+
			"--fail-on %s takes in the others.", words.Shorten(report.Change, 200), symptom.NameOf(s.Rule))
	}
	if s.needsApplyFirst() && s.Bounds.Good == nil {
		s.Action.Name = tfcmd.Apply
		s.note(AfterApplyNote)
	}
	command, err := s.terraformCommand()
	if err != nil {
		return err
	}
	if missing := s.missingFrom(report, command); len(missing) > 0 {
		ask := ""
		if report.AskForMore != "" {
			ask = " Or ask the reporter for a recording:\n" + report.AskForMore
		}
		return fmt.Errorf("%s does not hold all that a run needs. It lacks:\n  - %s\n"+
			"Add that to the file, or delete the blocks that need it.%s",
			s.Origin.Path, strings.Join(missing, "\n  - "), ask)
	}
	s.Notes = slices.Concat(s.Notes, []string{sealedNote}, report.Notes)
	if !s.namesCommand() {
		line := append([]string{command.Name}, command.Args()...)
		s.note("The command is `%s`, %s.", strings.Join(line, " "), report.Evidence)
	}
	if s.Rule == nil {
		s.note("The failure was taken from the text: %s", words.Shorten(report.Failure.Message, 200))
		s.Rule, err = symptom.NewLike(report.Output, "")
	}
	return err
}

func (s *Spec) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// needsApplyFirst reports whether a plan's changes are to be judged, and only an apply can give it a state.
func (s Spec) needsApplyFirst() bool {
	report := s.Origin.Reported
	return report != nil && !report.HasState && s.JudgesChanges() && s.Action.Name == "" && len(s.Action.Line) == 0
}

// A StateNeed says whether a report that has no state should get one from an apply with the good release.
type StateNeed int

const (
	// NoStateNeeded is also the answer if there is no good release to make one.
	NoStateNeeded StateNeed = iota
	// StateMayHelp is for a failure that may as well come with the first run.
	StateMayHelp
	// StateOrOwnApply is for a planned change, which can else be sought after each release's own apply.
	StateOrOwnApply
	// StateRequired is for a failure that an empty state cannot show.
	StateRequired
)

// StateNeed says what a state from the good release would be for.
func (s Spec) StateNeed() StateNeed {
	report := s.Origin.Reported
	switch {
	case report == nil || report.HasState || s.Bounds.Good == nil || !s.Command.Plans():
		return NoStateNeeded
	case s.needsApplyFirst():
		return StateOrOwnApply
	case s.needsState(s.terraform) != "":
		return StateRequired
	case s.Command.Replan:
		return NoStateNeeded
	}
	return StateMayHelp
}

// WithState returns the spec for a report that has been given the state that it lacked.
func (s Spec) WithState() Spec {
	if s.needsApplyFirst() {
		s.Command = s.Command.UpTo(trial.Planning)
	}
	report := *s.Origin.Reported
	report.HasState = true
	s.Origin.Reported = &report
	return s
}

func (r Request) namesCommand() bool {
	return r.Action.Name != "" || len(r.Action.Line) > 0 || r.JudgesChanges()
}

// missingFrom lists what neither the report nor the request gives.
func (s Spec) missingFrom(report *trial.Reported, command tfcmd.Command) []string {
	missing := slices.Clone(report.Missing)
	if report.CommandLacks != "" && !s.namesCommand() {
		missing = append(missing, report.CommandLacks)
	}
	if len(report.Unset) > 0 && !command.Stateless() {
		missing = append(missing, fmt.Sprintf("a value for %s: give --var %s=VALUE, or --var-file for lists and maps",
			words.List(report.Unset), report.Unset[0]))
	}
	if why := s.needsState(command); why != "" && !report.HasState && s.Bounds.Good == nil {
		missing = append(missing, "a state, "+why+": paste terraform.tfstate into a code fence, "+
			"or have `tfbisect run --good VERSION` make one")
	}
	if report.Failure == nil && s.Rule == nil {
		missing = append(missing, "a failure: it has no stack trace and no \"Error:\". Paste the output, "+
			"or say what fails with --match, --like or --fail-on")
	}
	return missing
}

// needsState says why the failure cannot show in an empty state, or returns "" if it may.
func (s Spec) needsState(command tfcmd.Command) string {
	sought := s.Pasted().Failure
	if s.Rule == nil {
		sought = s.Origin.Reported.Failure
	}
	switch {
	case command.Destroy:
		return "without which a destroy has nothing to do"
	case command.RefreshOnly:
		return "without which there is nothing to refresh"
	case command.Name == tfcmd.Plan && s.JudgesChanges():
		return "without which a plan can only create"
	case sought != nil && sought.RPC == "UpgradeResourceState":
		return "as the crash comes while an old one is upgraded"
	}
	return ""
}
