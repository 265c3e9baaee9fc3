package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/investigate"
	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/internal/spec"
)

func runCommand(p *program) *cobra.Command {
	var options spec.Flags
	cmd := &cobra.Command{
		Use:   "run [INPUT] [-- COMMAND]",
		Short: "Reproduce a failure, and find the first bad and first fixed release",
		Long: `Reproduces a configuration's failure in a sandbox, then tries other releases to
find the one that brought it and the one that fixed it. Your folder and state
are only read. Each plan reads from your APIs, as your own plan does.

` + inputHelp,
		Example: `  tfbisect run ./config                     # a plan that crashes
  tfbisect run ./config --apply             # an apply, with nothing changed
  tfbisect run ./config --fail-on replace   # an upgrade that replaces things
  tfbisect run ./config --like issue.txt    # the crash that someone reported
  tfbisect run ./config --repo ../provider  # down to the commit
  tfbisect run failure.tfrec                # a recording, with no API
  tfbisect run issue.md                     # the code in an issue's text
  tfbisect run -- apply -parallelism=1      # your own options`,
		Args: inputArgs,
	}
	addRunFlags(cmd, &options)
	format := addFormat(cmd)
	cmd.Flags().StringVar(&options.Module, "module", "", "search the versions of the module with this `name`")
	cmd.Flags().BoolVar(&options.All, "all", false, "run every release")
	cmd.Flags().BoolVar(&options.Resume, "resume", false, "go on with this directory's last run")
	cmd.Flags().StringVar(&options.Repo, "repo", "", "find the commits, building from this `path` or URL")
	cmd.Flags().StringVar(&options.Build, "build", "", "`command` that builds the provider from --repo")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		sp, env, err := p.begin(cmd, args, options)
		if err != nil {
			return err
		}
		r, err := investigate.Run(cmd.Context(), sp, env)
		env.Display.Close()
		if r == nil {
			return err
		}
		if err = errors.Join(err, p.answer(cmd, r, *format, env.Display.Notes())); err != nil {
			return err
		}
		return errorFor(r.Outcome)
	}
	return cmd
}

// errorFor returns the error that gives an outcome its exit code.
func errorFor(outcome report.Outcome) error {
	switch outcome {
	case report.Found, report.Everywhere:
		return nil
	case report.NotReproduced, report.OtherFailure:
		return errNegative
	case report.NotTested:
		return errors.New("the start release could not be tested, so nothing shows whether it has the failure")
	}
	return errors.New("a release that may have the failure could not be tested: try again later")
}

// begin checks the input and the flags of a command that takes one configuration, and opens its environment.
func (p *program) begin(cmd *cobra.Command, args []string, flags spec.Flags) (spec.Spec, investigate.Env, error) {
	readInput(cmd, args, &flags)
	sp, err := spec.New(flags)
	if err != nil {
		return sp, investigate.Env{}, err
	}
	env, err := p.newEnv(cmd)
	env.Units = true
	return sp, env, err
}
