package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/command/run"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

type runOptions struct {
	questionFlags
	resume, write bool
}

func runCommand(p *program) *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run [INPUT] [-- COMMAND]",
		Short: "Reproduce a failure, and find the first bad and first fixed release",
		Long: `Reproduces a configuration's failure in a sandbox, then tries other releases to
find the one that brought it and the one that fixed it. Without --write, your
files are only read. Each plan reads from your APIs, as your own plan does.

` + inputHelp,
		Example: `  tfbisect run ./config                     # a plan that crashes
  tfbisect run ./config --apply             # an apply, with nothing changed
  tfbisect run ./config --fail-on replace   # an upgrade that replaces things
  tfbisect run ./config --like issue.txt    # the crash that someone reported
  tfbisect run ./config --repo ../provider  # down to the commit
  tfbisect run failure.tfrec                # a recording, with no API
  tfbisect run issue.md                     # the code in an issue's text
  tfbisect run -- apply -parallelism=1      # your own options`,
	}
	o.add(cmd)
	format := addFormat(cmd)
	f := cmd.Flags()
	f.StringVar(&o.request.Subject.Module, "module", "", "search the versions of the module with this `name`")
	f.BoolVar(&o.request.All, "all", false, "run every release")
	f.BoolVar(&o.resume, "resume", false, "go on with this directory's last run")
	addWrite(cmd, &o.write)
	f.StringVar(&o.request.Commits.Repo, "repo", "", "find the commits, building from this `path` or URL")
	f.StringVar(&o.request.Commits.Build, "build", "", "`command` that builds the provider from --repo")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := o.parse(cmd, args)
		if err != nil {
			return err
		}
		options.Resume = o.resume
		env, err := p.newEnv(cmd)
		if err != nil {
			return err
		}
		r, err := run.Run(cmd.Context(), run.Options{Options: options, Write: o.write}, env)
		env.Display.Close()
		if r == nil {
			return err
		}
		if err = errors.Join(err, p.answer(cmd, r, *format)); err != nil {
			return err
		}
		if slices.ContainsFunc(r.Findings(), (*report.Report).RestsOnOtherReplies) {
			return errors.New("the recording cannot test a release that could change the answer")
		}
		return errorFor(r.Outcome)
	}
	return cmd
}

func addWrite(cmd *cobra.Command, write *bool) {
	cmd.Flags().BoolVar(write, "write", false, "edit your constraints and lock file to what was tested")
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
