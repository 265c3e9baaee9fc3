package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/report"
	"github.com/tfbisect/tfbisect/internal/spec"
	"github.com/tfbisect/tfbisect/internal/terragrunt"
	"github.com/tfbisect/tfbisect/internal/upgrade"
)

func upgradeCommand(p *program) *cobra.Command {
	var (
		flags spec.Flags
		from  string
	)
	cmd := &cobra.Command{
		Use:   "upgrade [DIR]",
		Short: "Find which upgrade broke the plan, or how far you can upgrade",
		Long: `Plans today's configuration and state with the old and the new providers,
modules and Terraform, names the dependency behind each new symptom, and ends
with the versions to use. The old versions come from git. If no upgrade is under
way, the newest releases are tried. Exits 2 if a dependency regressed, else 1 if
one could not be judged.`,
		Example: `  tfbisect upgrade        # this branch, or else how far you can go
  tfbisect upgrade --from v1.4 --format markdown
  tfbisect upgrade --from old.lock.hcl`,
		Args: cobra.MaximumNArgs(1),
	}
	cmd.Flags().StringVar(&from, "from", "", "take the old versions from this git `ref`, or lock file")
	cmd.Flags().BoolVar(&flags.Prerelease, "prerelease", false, "include prereleases")
	cmd.Flags().BoolVar(&flags.Resume, "resume", false, "go on with this directory's last run")
	format := addFormat(cmd)
	addInputFlags(cmd, &flags)
	addCommonFlags(cmd, &flags)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		flags.Dir = folderArg(args)
		if terragrunt.Manages(flags.Dir) {
			return errors.New("upgrade does not go through Terragrunt. In the unit, " +
				"`tfbisect run --fail-on change` finds the release that changed the plan; " +
				"add `--bad latest` to try the newest release first")
		}
		env, err := p.newEnv(cmd)
		if err != nil {
			return err
		}
		u, err := upgrade.Run(cmd.Context(), flags, from, env)
		env.Display.Close()
		if u == nil {
			return err
		}
		switch err = errors.Join(err, p.answer(cmd, u, *format, env.Display.Notes())); {
		case err != nil:
			return err
		case len(u.Having(report.Regressed)) > 0:
			return errNegative
		case len(u.Having(report.Untestable)) > 0:
			return errors.New("some upgrades could not be judged: mend what the answer names, and run again")
		}
		return nil
	}
	return cmd
}
