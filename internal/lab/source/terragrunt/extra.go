package terragrunt

import (
	"maps"
	"slices"

	"github.com/tfbisect/tfbisect/internal/util/disk"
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
	env            map[string]string
	args, initArgs []string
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
			x.initArgs = append(x.initArgs, block.Arguments...)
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
	x.args = append(x.args, block.Arguments...)
	for _, file := range block.RequiredVarFiles {
		x.args = append(x.args, "-var-file="+file)
	}
	for _, file := range block.OptionalVarFiles {
		if disk.Exists(disk.Resolve(dir, file)) {
			x.args = append(x.args, "-var-file="+file)
		}
	}
}
