package tfcmd

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// The commands that other packages treat specially.
const (
	Plan     = "plan"
	Apply    = "apply"
	Destroy  = "destroy"
	Validate = "validate"
	Import   = "import"
	Test     = "test"
)

// A Definition is all that tfbisect needs to know to run a Terraform command.
type Definition struct {
	Name string
	// Fixed are the options that it always gets.
	Fixed []string
	// Understood are the options that Parse reads into a Command's fields.
	Understood []string
	// Passed are the options that are handed on as they are. None may name a file, or bear on anything else here.
	Passed []string
	// GetsVariables is set if it is given the variables, with -var-file.
	GetsVariables bool

	// Phase is the number under which saved runs know it, which is never changed or used again. Noun names it,
	// as in "the validation failed". A command that Plans has neither, as a plan and an apply are phases already.
	Phase int
	Noun  string
	// Done is a line of its output that shows that it ran to its end. Without one, exit code 0 does.
	Done *lazyregexp.Regexp

	// Plans is set if it begins with a plan. Writes is set if it changes anything but the sandbox's own files and
	// state, and so must run behind the fence.
	Plans, Writes bool
	// Stateless is set if it reads no state and demands no variable, and ReadsTests if it reads test files.
	Stateless, ReadsTests bool
}

var (
	planOptions = []string{
		"destroy", "out", "parallelism", "refresh", "refresh-only", "replace", "state", "target", "var", "var-file",
	}
	noChanges = lazyregexp.New(`^No changes\.`)
	applied   = lazyregexp.New(`^(Apply|Destroy) complete! `)
	succeeded = lazyregexp.New(`^Success! `)
)

// Definitions are the commands that may follow --, in the order in which messages list them.
var Definitions = []Definition{
	{Name: Plan, Understood: append([]string{"generate-config-out"}, planOptions...), Done: noChanges, Plans: true},
	{Name: Apply, Understood: planOptions, Done: applied, Plans: true, Writes: true},
	{Name: Destroy, Understood: planOptions, Done: applied, Plans: true, Writes: true},
	{
		Name: Validate, Fixed: []string{"-no-color"},
		Understood: []string{"no-tests", "test-directory", "var", "var-file"},
		Phase:      4, Noun: "validation", Done: succeeded, Stateless: true, ReadsTests: true,
	},
	{
		Name: Import, Fixed: []string{"-no-color", "-input=false"}, GetsVariables: true,
		Understood: []string{"parallelism", "state", "var", "var-file"},
		Phase:      5, Noun: "import", Done: lazyregexp.New(`^Import successful!`),
	},
	{
		Name: Test, Fixed: []string{"-no-color"}, GetsVariables: true,
		Understood: []string{"filter", "parallelism", "test-directory", "var", "var-file"},
		Phase:      6, Noun: "test", Done: succeeded, Writes: true, Stateless: true, ReadsTests: true,
	},
}

// DefinitionOf returns the zero Definition for a name that is not among them.
func DefinitionOf(name string) Definition {
	if i := slices.IndexFunc(Definitions, func(d Definition) bool { return d.Name == name }); i >= 0 {
		return Definitions[i]
	}
	return Definition{}
}

// Names lists the commands.
func Names() (names []string) {
	for _, d := range Definitions {
		names = append(names, d.Name)
	}
	return names
}

// IsDone reports whether a line of output is that with which any of the commands ends.
func IsDone(line []byte) bool {
	return slices.ContainsFunc(Definitions, func(d Definition) bool { return d.Done != nil && d.Done.Match(line) })
}
