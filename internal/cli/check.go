package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/check"
	"github.com/tfbisect/tfbisect/internal/report"
)

func checkCommand(p *program) *cobra.Command {
	var options check.Flags
	cmd := &cobra.Command{
		Use:   "check DIR --candidate VERSION|PATH",
		Short: "Run a directory of configurations against a candidate build",
		Long: `Runs each configuration and .tfrec recording below DIR, such as a provider's
examples, on the candidate and on the baseline, and bisects the cases that
regressed. Exits 2 if one did, else 1 if one could not be tested.`,
		Example: `  tfbisect check ./cases --candidate ./terraform-provider-acme
  tfbisect check ./examples --candidate 2.0.0 --apply
  tfbisect check ./cases --candidate 2.0.0-rc1 --baseline 1.9.0
  tfbisect check ./cases --candidate 2.0.0 --shard 1/4 --format junit`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&options.Candidate, "candidate", "", "a `version`, or the path of a local build")
	cmd.Flags().StringVar(&options.Baseline, "baseline", "", "the `version` to compare with (default: the one before)")
	cmd.Flags().BoolVar(&options.Apply, "apply", false, "apply behind the fence, and plan on the baseline's state")
	cmd.Flags().StringArrayVar(&options.Only, "case", nil, "run only the cases at this `path` within DIR")
	cmd.Flags().StringVar(&options.Shard, "shard", "", "run only part `i/n` of the cases")
	cobra.CheckErr(cmd.MarkFlagRequired("candidate"))
	format := addFormat(cmd, "junit")
	addProviderFlags(cmd, &options.Case)
	addCommonFlags(cmd, &options.Case)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options.Case.Dir = args[0]
		env, err := p.newEnv(cmd)
		if err != nil {
			return err
		}
		answer, err := check.Run(cmd.Context(), options, env)
		env.Display.Close()
		if answer == nil {
			return err
		}
		has := func(status report.Status) bool {
			return slices.ContainsFunc(answer.Cases, func(c report.Case) bool { return c.Status == status })
		}
		switch err = errors.Join(err, p.answer(cmd, answer, *format, env.Display.Notes())); {
		case err != nil:
			return err
		case has(report.Regressed):
			return errNegative
		case has(report.Untestable):
			return errors.New("some cases could not be tested: mend them, " +
				"start their names with _ to leave them out, or choose others with --case")
		}
		return nil
	}
	return cmd
}
