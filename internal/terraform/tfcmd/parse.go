package tfcmd

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfbisect/tfbisect/workspace"
)

// ignored options change only what is asked, shown or locked.
var ignored = []string{
	"auto-approve", "compact-warnings", "concise", "consolidate-errors", "consolidate-warnings", "deprecation",
	"detailed-exitcode", "ignore-remote-version", "input", "json", "lock", "lock-timeout", "no-color",
	"show-sensitive", "verbose",
}

var valued = []string{
	"backend-config", "backup", "cloud-run", "config", "deprecation", "exclude", "exclude-file", "filter",
	"from-module", "generate-config-out", "invoke", "json-into", "junit-xml", "lock-timeout", "lockfile", "out",
	"parallelism", "plugin-dir", "replace", "state", "state-out", "target", "target-file", "test-directory", "var",
	"var-file",
}

// TakesValue reports whether an option, named without its dash, may have its value in the next argument.
func TakesValue(option string) bool { return slices.Contains(valued, option) }

// Parse reads the arguments that follow terraform or tofu.
func Parse(args []string) (Command, error) {
	return ParseWithEnv(args, func(string) string { return "" })
}

// ParseWithEnv also takes the options in TF_CLI_ARGS and TF_CLI_ARGS_name, as Terraform does.
func ParseWithEnv(args []string, getenv func(string) string) (Command, error) {
	var c Command
	if len(args) > 0 {
		if dir, ok := strings.CutPrefix(args[0], "-chdir="); ok {
			c.Chdir = dir
			args = args[1:]
		}
	}
	choices := "give one of " + strings.Join(Names(), ", ")
	if len(args) == 0 {
		return c, errors.New("no Terraform command was given; " + choices)
	}
	c.Name = args[0]
	if !c.Known() {
		return c, fmt.Errorf("the Terraform command %q is not supported; %s", c.Name, choices)
	}
	c.Destroy = c.Name == Destroy
	sources, err := EnvSources(getenv, EnvNames(c.Name)...)
	if err != nil {
		return c, err
	}
	var all []string
	for _, source := range sources {
		all = append(all, source.Args...)
	}
	rest, err := c.readOptions(append(all, args[1:]...), c.Definition().Understood)
	if err == nil {
		err = c.readArguments(rest)
	}
	return c, err
}

// An option has the value "true" if it was given none.
type option struct{ name, value string }

// splitOptions returns the options that the arguments begin with, and the rest.
func splitOptions(args []string) (options []option, rest []string, err error) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		name, value, hasValue := strings.Cut(strings.TrimPrefix(args[0][1:], "-"), "=")
		args = args[1:]
		switch {
		case name == "":
			continue
		case hasValue:
		case !TakesValue(name):
			value = "true"
		case len(args) == 0:
			return nil, nil, fmt.Errorf("-%s needs a value", name)
		default:
			value = args[0]
			args = args[1:]
		}
		options = append(options, option{name, value})
	}
	return options, args, nil
}

// readOptions takes in those that are known, and returns the arguments that follow the options.
func (c *Command) readOptions(args, known []string) ([]string, error) {
	options, rest, err := splitOptions(args)
	for _, o := range options {
		if slices.Contains(known, o.name) {
			if err := c.set(o.name, o.value); err != nil {
				return nil, fmt.Errorf("-%s cannot be %q", o.name, o.value)
			}
		} else if slices.Contains(c.Definition().Passed, o.name) {
			c.Passed = append(c.Passed, "-"+o.name+"="+o.value)
		} else if !slices.Contains(ignored, o.name) {
			c.Others = append(c.Others, "-"+o.name)
		}
	}
	return rest, err
}

func (c *Command) readArguments(args []string) error {
	switch {
	case c.Name == Import && (len(args) != 2 || args[0] == ""):
		return errors.New("import takes its options first, and then ADDRESS and ID")
	case c.Name == Import:
		c.Address = args[0]
		c.ID = args[1]
	case c.Name == Apply && len(args) == 1:
		c.SavedPlan = args[0]
	case len(args) > 0:
		return fmt.Errorf("%s takes no argument %q; options go first, and a directory goes before --", c.Name, args[0])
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
	case "no-tests":
		c.NoTests, err = strconv.ParseBool(value)
	case "parallelism":
		c.Parallelism, err = strconv.Atoi(value)
		if c.Parallelism < 1 {
			err = strconv.ErrRange
		}
	case "target":
		c.Targets = append(c.Targets, value)
	case "replace":
		c.Replace = append(c.Replace, value)
	case "filter":
		c.Filters = append(c.Filters, value)
	case "var":
		c.Vars = append(c.Vars, workspace.Var{Assignment: value})
	case "var-file":
		c.Vars = append(c.Vars, workspace.Var{File: value})
	case "generate-config-out":
		c.GenerateConfig = true
	case "test-directory":
		c.TestDirectory = value
	case "state":
		c.State = value
	case "out":
		c.Out = value
	}
	return err
}
