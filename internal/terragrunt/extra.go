package terragrunt

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/disk"
	"github.com/tfbisect/tfbisect/workspace"
)

// extraArguments is an extra_arguments block.
type extraArguments struct {
	Commands         []string
	Arguments        []string
	RequiredVarFiles []string          `json:"required_var_files"`
	OptionalVarFiles []string          `json:"optional_var_files"`
	EnvVars          map[string]string `json:"env_vars"`
}

// extras is what the extra_arguments blocks add up to.
type extras struct {
	env           map[string]string
	vars          []workspace.Var
	backendConfig []string
	ignored       []string // the names of options that might have made a difference
}

// withoutEffect lists the options that make no difference in a sandbox.
var withoutEffect = []string{
	"auto-approve", "compact-warnings", "detailed-exitcode", "input", "lock", "lock-timeout", "no-color", "out",
}

// addExtraNames keeps the order that `render` loses: the blocks of included files, then the unit's own.
// The unit's file is read first, so the others' names go in before its own, which begin at the empty name.
func addExtraNames(order, names []string, ofUnit bool) []string {
	if ofUnit {
		return slices.Concat(order, []string{""}, names)
	}
	return slices.Insert(order, slices.Index(order, ""), names...)
}

// inOrder returns the blocks by the first mention of their names. Those not mentioned come last.
func inOrder(blocks map[string]extraArguments, order []string) (ordered []extraArguments) {
	left := maps.Clone(blocks)
	for _, name := range slices.Concat(order, slices.Sorted(maps.Keys(blocks))) {
		if block, ok := left[name]; ok {
			ordered = append(ordered, block)
			delete(left, name)
		}
	}
	return ordered
}

// extrasFor reads the blocks for a command and for the init before it. Relative files are in the module's dir.
func extrasFor(command string, blocks []extraArguments, dir string) extras {
	x := extras{env: map[string]string{}}
	for _, block := range blocks {
		if slices.Contains(block.Commands, "init") {
			maps.Copy(x.env, block.EnvVars)
			for _, o := range optionsIn(block.Arguments) {
				if o.name == "backend-config" {
					x.backendConfig = append(x.backendConfig, o.value)
				}
			}
		}
	}
	for _, block := range blocks {
		if slices.Contains(block.Commands, command) {
			x.add(block, dir)
		}
	}
	return x
}

func (x *extras) add(block extraArguments, dir string) {
	maps.Copy(x.env, block.EnvVars)
	for _, o := range optionsIn(block.Arguments) {
		switch {
		case o.name == "var":
			x.vars = append(x.vars, workspace.Var{Assignment: o.value})
		case o.name == "var-file":
			x.vars = append(x.vars, workspace.Var{File: disk.Resolve(dir, o.value)})
		case !slices.Contains(withoutEffect, o.name):
			x.ignored = append(x.ignored, "-"+o.name)
		}
	}
	for _, file := range block.RequiredVarFiles {
		x.vars = append(x.vars, workspace.Var{File: disk.Resolve(dir, file)})
	}
	for _, file := range block.OptionalVarFiles {
		if path := disk.Resolve(dir, file); disk.Exists(path) {
			x.vars = append(x.vars, workspace.Var{File: path})
		}
	}
}

type option struct{ name, value string }

// optionsIn reads both -name=value and -name value.
func optionsIn(args []string) (options []option) {
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			name, value, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
			options = append(options, option{name, value})
		} else if last := len(options) - 1; last >= 0 && options[last].value == "" {
			options[last].value = arg
		}
	}
	return options
}
