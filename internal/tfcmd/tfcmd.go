// Package tfcmd reads a Terraform command line as the user typed it.
package tfcmd

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/workspace"
)

// A Command is a plan, an apply or a destroy.
type Command struct {
	Name  string // plan, apply or destroy
	Chdir string
	Options
	Vars []workspace.Var

	State     string // -state
	Out       string // -out
	SavedPlan string // the plan that an apply is given
	// Others are the options that tfbisect does not pass on, without their values.
	Others []string
}

// Options are those that shape a plan or an apply, and name no file.
type Options struct {
	Destroy, RefreshOnly, NoRefresh bool
	Targets, Replace                []string
	Parallelism                     int // 0 for the default
}

// Names are the commands that Parse knows.
var Names = []string{"plan", "apply", "destroy"}

// ignored options change only what is asked, shown or locked.
var ignored = []string{
	"auto-approve", "compact-warnings", "concise", "consolidate-errors", "consolidate-warnings", "deprecation",
	"detailed-exitcode", "input", "json", "lock", "lock-timeout", "no-color", "show-sensitive",
}

// valued options may have their value in the next argument.
var valued = []string{
	"backup", "deprecation", "exclude", "exclude-file", "generate-config-out", "invoke", "json-into", "lock-timeout",
	"out", "parallelism", "replace", "state", "state-out", "target", "target-file", "var", "var-file",
}

// Parse reads the arguments that follow terraform or tofu.
func Parse(args []string) (Command, error) {
	return ParseWithEnv(args, func(string) string { return "" })
}

// ParseWithEnv also takes the options in TF_CLI_ARGS and TF_CLI_ARGS_name, as Terraform does.
func ParseWithEnv(args []string, getenv func(string) string) (Command, error) {
	var c Command
	if len(args) > 0 {
		if dir, ok := strings.CutPrefix(args[0], "-chdir="); ok {
			c.Chdir, args = dir, args[1:]
		}
	}
	if len(args) == 0 {
		return c, errors.New("no Terraform command was given; give plan, apply or destroy")
	}
	if c.Name = args[0]; !slices.Contains(Names, c.Name) {
		return c, fmt.Errorf("the Terraform command %q is not supported; give plan, apply or destroy", c.Name)
	}
	c.Destroy, args = c.Name == "destroy", args[1:]
	for _, name := range []string{"TF_CLI_ARGS", "TF_CLI_ARGS_" + c.Name} {
		more, err := shellquote.Split(getenv(name))
		if err != nil {
			return c, fmt.Errorf("%s cannot be read: %w", name, err)
		}
		args = append(more, args...)
	}
	return c, c.readArguments(args)
}

func (c *Command) readArguments(args []string) error {
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			continue
		}
		if !strings.HasPrefix(arg, "-") {
			if c.Name != "apply" || len(args) > 0 {
				return fmt.Errorf("%s takes no argument %q; "+
					"options go first, and a directory goes in -chdir", c.Name, arg)
			}
			c.SavedPlan = arg
			return nil
		}
		name, value, hasValue := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
		switch {
		case hasValue:
		case !slices.Contains(valued, name):
			value = "true"
		case len(args) == 0:
			return fmt.Errorf("-%s needs a value", name)
		default:
			value, args = args[0], args[1:]
		}
		if err := c.set(name, value); err != nil {
			return fmt.Errorf("-%s cannot be %q", name, value)
		}
	}
	return nil
}

func (c *Command) set(name, value string) (err error) {
	switch name {
	case "destroy":
		c.Destroy, err = strconv.ParseBool(value)
	case "refresh-only":
		c.RefreshOnly, err = strconv.ParseBool(value)
	case "refresh":
		var refresh bool
		refresh, err = strconv.ParseBool(value)
		c.NoRefresh = !refresh
	case "parallelism":
		if c.Parallelism, err = strconv.Atoi(value); c.Parallelism < 1 {
			err = strconv.ErrRange
		}
	case "target":
		c.Targets = append(c.Targets, value)
	case "replace":
		c.Replace = append(c.Replace, value)
	case "var":
		c.Vars = append(c.Vars, workspace.Var{Assignment: value})
	case "var-file":
		c.Vars = append(c.Vars, workspace.Var{File: value})
	case "state":
		c.State = value
	case "out":
		c.Out = value
	default:
		if !slices.Contains(ignored, name) {
			c.Others = append(c.Others, "-"+name)
		}
	}
	return err
}

// Applies reports whether the command goes on to make changes.
func (c Command) Applies() bool { return c.Name == "apply" || c.Name == "destroy" }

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
		return fmt.Errorf("tfbisect does not pass on %s, which could write outside the sandbox or is unknown to it; "+
			"leave it out, or use --script", strings.Join(c.Others, " or "))
	case c.RefreshOnly && (c.Destroy || c.NoRefresh || len(c.Replace) > 0):
		return errors.New("-refresh-only does not go with -destroy, -refresh=false or -replace")
	case c.Destroy && len(c.Replace) > 0:
		return errors.New("-replace does not go with a destroy")
	}
	return nil
}

// Args spells the options as Terraform takes them.
func (o Options) Args() []string {
	var args []string
	add := func(set bool, arg string) {
		if set {
			args = append(args, arg)
		}
	}
	add(o.Destroy, "-destroy")
	add(o.RefreshOnly, "-refresh-only")
	add(o.NoRefresh, "-refresh=false")
	add(o.Parallelism > 0, "-parallelism="+strconv.Itoa(o.Parallelism))
	for _, address := range o.Targets {
		args = append(args, "-target="+address)
	}
	for _, address := range o.Replace {
		args = append(args, "-replace="+address)
	}
	return args
}

// Known reports whether the command's name is one that Parse knows, even if its options were at fault.
func (c Command) Known() bool { return slices.Contains(Names, c.Name) }
