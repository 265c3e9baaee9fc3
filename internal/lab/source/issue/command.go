package issue

import (
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A typedCommand is one that the text shows or tells the reader to run.
type typedCommand struct {
	tfcmd.Command
	line int
}

var (
	commandLine = lazyregexp.New("(?i)\\b(?:terraform|tofu|tf|terragrunt)(?:\\.exe)? +(?:-chdir=\\S+ +)?" +
		"(plan|apply|destroy|validate|import|test)\\b([^`|&;>#]*)")
	progressLine = lazyregexp.New(`\S+\.\S+: (Creating|Modifying|Destroying)\.\.\.`)
	saysApplied  = lazyregexp.New(`after apply|^(?:[Ee]rror )?(?:creating|updating) `)
	saysDeleted  = lazyregexp.New(`^(?:[Ee]rror )?deleting |Delete(?:\.func\d+)*$`)
)

// commandsIn lists the commands in a text, with those of their options that a sandbox can take.
func commandsIn(prose []passage) (all []typedCommand) {
	for _, p := range prose {
		for _, l := range p.lines {
			for _, m := range commandLine.FindAllStringSubmatch(l.text, -1) {
				if c, ok := readCommand(strings.ToLower(m[1]), m[2]); ok {
					all = append(all, typedCommand{c, l.number})
				}
			}
		}
	}
	return all
}

// readCommand reads a command whose arguments may run on into a sentence.
func readCommand(name, rest string) (tfcmd.Command, bool) {
	const most = 20
	args, _ := shellquote.Split(rest)
	for n := min(len(args), most); n >= 0; n-- {
		c, err := tfcmd.Parse(append([]string{name}, args[:n]...))
		if err != nil {
			continue
		}
		// Of the rest, some name files, and addresses are those of the reporter's whole configuration.
		c.SavedPlan = ""
		c.Out = ""
		c.State = ""
		c.Others = nil
		c.Targets = nil
		c.Replace = nil
		c.Filters = nil
		c.TestDirectory = ""
		if c.CheckRepeatable() == nil {
			return c, true
		}
	}
	return tfcmd.Command{}, false
}

// A Command is the one that failed.
type Command struct {
	tfcmd.Command
	// Evidence says how that is known, as the end of a sentence.
	Evidence string
	// Lacks names what the text would need for that command to be run. A plan then stands in its place.
	Lacks string
}

// findCommand works out which command failed. What the output shows outranks what the reporter says.
func findCommand(prose []passage, f *failure.Failure, output string, hasTests bool) Command {
	typed := commandsIn(prose)
	shown := shownBy(output, f)
	last := func(name string) (Command, bool) {
		for _, t := range slices.Backward(typed) {
			if t.Name == name {
				return Command{Command: t.Command, Evidence: "as at " + lineList([]int{t.line})}, true
			}
		}
		return Command{}, false
	}
	plan := tfcmd.Command{Name: tfcmd.Plan}
	if c, found := last(shown.Name); found && shown.Address == "" {
		shown = c.Command
	}
	switch {
	case shown.Name == tfcmd.Test && !hasTests:
		return Command{Command: plan, Lacks: "the test file, as the output is that of `terraform test`"}
	case shown.Name == tfcmd.Import && shown.Address == "":
		return Command{Command: plan, Lacks: "the import that fails: add `-- import ADDRESS ID`"}
	case shown.Name != "":
		return Command{Command: shown, Evidence: "as the output shows"}
	}
	// An apply begins with a plan, and a plan with a validation, so the longest command covers the others.
	for _, name := range []string{tfcmd.Test, tfcmd.Import, tfcmd.Apply, tfcmd.Plan, tfcmd.Validate, tfcmd.Destroy} {
		// Many a report tells of an import that went well, and of what failed after it.
		other := name == tfcmd.Import && len(typed) > 0 && typed[len(typed)-1].Name != name
		if c, found := last(name); found && !other && (name != tfcmd.Test || hasTests) {
			return c
		}
	}
	switch {
	case hasTests:
		return Command{Command: tfcmd.Command{Name: tfcmd.Test}, Evidence: "as the text has a test file"}
	case f != nil && f.RPC != "":
		return Command{Command: plan, Evidence: "as the crash is in " + f.RPC}
	}
	const evidence = "which covers a plan too, as the text names no command"
	return Command{Command: tfcmd.Command{Name: tfcmd.Apply}, Evidence: evidence}
}

// shownBy returns the command that a failure's output gives away, or the zero one. A failure while something
// is deleted counts as a destroy's, since no apply from an empty state could show it.
func shownBy(output string, f *failure.Failure) tfcmd.Command {
	if f == nil {
		return tfcmd.Command{}
	}
	output = failure.Clean(output)
	shown := tfcmd.Behind(output, f)
	steps := progressLine.FindAllStringSubmatch(output, -1)
	deletes := saysDeleted.MatchString(f.Message) || slices.ContainsFunc(f.Frames, saysDeleted.MatchString) ||
		shown.Applies() && len(steps) > 0 && steps[len(steps)-1][1] == "Destroying"
	switch {
	case shown.Name != "" && !shown.Applies():
	case deletes:
		return tfcmd.Command{Name: tfcmd.Destroy, Options: tfcmd.Options{Destroy: true}}
	case shown.Name == "" && saysApplied.MatchString(f.Message):
		return tfcmd.Command{Name: tfcmd.Apply}
	}
	return shown
}
