package tfcmd

import (
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner/failure"
)

var (
	testOutput = lazyregexp.New(`(?m)^\s*run "[^"]*"\.\.\. (pass|fail|skip)|` +
		`\.(tf|tofu)test\.(hcl|json)(\.\.\. | line )`)
	importOutput = lazyregexp.New(`(?m)^(\S.*): Importing from ID "(.*)"\.\.\.`)
	// plannedImport is what a plan prints for an import block.
	plannedImport = lazyregexp.New(`: Preparing import\.\.\.`)
	makesChange   = lazyregexp.New(`: (Still c|C)reating\.\.\.|: (Still m|M)odifying\.\.\.|` +
		`When applying changes to|When expanding the plan for`)
	destroys    = lazyregexp.New(`: (Still d|D)estroying\.\.\.`)
	destroysAll = lazyregexp.New(`\b(terraform|tofu|terragrunt) (destroy|apply .*-destroy)\b|` +
		`really want to destroy all`)
)

// Behind returns the command that a failure came from, as far as the cleaned output around it shows.
// It is zero if nothing speaks against a plan. An import's Address is empty if the output lacks it.
func Behind(output string, f *failure.Failure) Command {
	applying := f.RPC == "ApplyResourceChange" ||
		f.RPC == "" && !f.Core && (makesChange.MatchString(output) || destroys.MatchString(output))
	switch m := importOutput.FindStringSubmatch(output); {
	case testOutput.MatchString(output):
		return Command{Name: Test}
	case applying && destroysAll.MatchString(output) && !makesChange.MatchString(output):
		return Command{Name: Destroy, Options: Options{Destroy: true}}
	case applying:
		return Command{Name: Apply}
	case m != nil:
		return Command{Name: Import, Options: Options{Address: m[1], ID: m[2]}}
	case f.RPC == "ImportResourceState" && !plannedImport.MatchString(output):
		return Command{Name: Import}
	}
	return Command{}
}
