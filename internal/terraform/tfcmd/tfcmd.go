// Package tfcmd reads a Terraform command line as the user typed it, or as its output gives it away.
package tfcmd

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tfbisect/tfbisect/workspace"
)

// A Command is one of the Definitions, with its options.
type Command struct {
	Name  string
	Chdir string
	Options
	Vars []workspace.Var

	State     string // -state
	Out       string // -out
	SavedPlan string // the plan that an apply is given
	// Others are the options that tfbisect does not pass on, without their values.
	Others []string
}

// Options are those that shape a command, and name no file outside the configuration.
type Options struct {
	Destroy, RefreshOnly, NoRefresh bool
	Targets, Replace                []string
	Parallelism                     int // 0 for the default
	// GenerateConfig is set by -generate-config-out. The file goes into the sandbox, whatever it was called.
	GenerateConfig bool

	// Filters and TestDirectory choose the test files, unless NoTests leaves them out of a validate.
	Filters       []string
	TestDirectory string
	NoTests       bool

	// Passed are those that Definition.Passed names, each with its dash and its value.
	Passed []string

	// Address and ID are the arguments of an import.
	Address, ID string
}

// Definition is zero if the command is not Known.
func (c Command) Definition() Definition { return DefinitionOf(c.Name) }

// Plans reports whether the command is a plan, or begins with one.
func (c Command) Plans() bool { return c.Definition().Plans }

// Applies reports whether the command goes on from a plan to make changes.
func (c Command) Applies() bool { return c.Plans() && c.Definition().Writes }

// Stateless reports whether the command reads no state, and demands no variable of its caller.
func (c Command) Stateless() bool { return c.Definition().Stateless }

// Tests returns the directory from which the command reads test files, or "" if it reads none.
func (c Command) Tests() string {
	if !c.Definition().ReadsTests || c.NoTests {
		return ""
	}
	return cmp.Or(c.TestDirectory, "tests")
}

// CheckRepeatable refuses a command that tfbisect cannot run in a sandbox.
func (c Command) CheckRepeatable() error {
	switch {
	case c.Chdir != "":
		return errors.New("leave out -chdir, and give tfbisect that directory")
	case c.SavedPlan != "":
		return errors.New("a saved plan carries its real backend and fits one provider version only; " +
			"give the options that it was planned with instead")
	case c.Out != "":
		return errors.New("-out would write outside the sandbox; leave it out")
	case len(c.Others) > 0:
		return fmt.Errorf("tfbisect does not pass %s on to %s, as it could write outside the sandbox or is not known "+
			"for that command; leave it out, or use --script", strings.Join(c.Others, " or "), c.Name)
	case c.TestDirectory != "" && !filepath.IsLocal(c.TestDirectory):
		return errors.New("-test-directory must be a relative path inside the configuration's directory")
	case c.RefreshOnly && (c.Destroy || c.NoRefresh || len(c.Replace) > 0):
		return errors.New("-refresh-only does not go with -destroy, -refresh=false or -replace")
	case c.Destroy && len(c.Replace) > 0:
		return errors.New("-replace does not go with a destroy")
	}
	return nil
}

// Args spells the options as Terraform takes them. An import's arguments come last.
func (o Options) Args() []string {
	args := slices.Clone(o.Passed)
	add := func(set bool, more ...string) {
		if set {
			args = append(args, more...)
		}
	}
	add(o.Destroy, "-destroy")
	add(o.RefreshOnly, "-refresh-only")
	add(o.NoRefresh, "-refresh=false")
	add(o.Parallelism > 0, "-parallelism="+strconv.Itoa(o.Parallelism))
	add(o.GenerateConfig, "-generate-config-out=generated.tf")
	add(o.TestDirectory != "", "-test-directory="+o.TestDirectory)
	add(o.NoTests, "-no-tests")
	for _, address := range o.Targets {
		args = append(args, "-target="+address)
	}
	for _, address := range o.Replace {
		args = append(args, "-replace="+address)
	}
	for _, file := range o.Filters {
		args = append(args, "-filter="+file)
	}
	add(o.Address != "", o.Address, o.ID)
	return args
}

// Known reports whether the command's name is one that Parse knows, even if its options were at fault.
func (c Command) Known() bool { return c.Definition().Name != "" }
