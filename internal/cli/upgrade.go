package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/command/upgrade"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/output/report"
)

type upgradeOptions struct {
	commonFlags
	request spec.Request
	from    string
	resume  bool
}

func upgradeCommand(p *program) *cobra.Command {
	var o upgradeOptions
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
	cmd.Flags().StringVar(&o.from, "from", "", "take the old versions from this git `ref`, or lock file")
	cmd.Flags().BoolVar(&o.request.Bounds.Prerelease, "prerelease", false, "include prereleases")
	cmd.Flags().BoolVar(&o.resume, "resume", false, "go on with this directory's last run")
	format := addFormat(cmd)
	addTerraformFlags(cmd, &o.request)
	o.add(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options := o.options(dirArg(args), o.request)
		options.Resume = o.resume
		env, err := p.newEnv(cmd)
		if err != nil {
			return err
		}
		u, err := upgrade.Run(cmd.Context(), options, o.from, env)
		env.Display.Close()
		if u == nil {
			return err
		}
		err = errors.Join(err, p.answer(cmd, u, *format))
		switch {
		case err != nil:
			return err
		case len(u.Having(report.Regressed)) > 0:
			return errNegative
		case len(u.Having(report.Untestable)) > 0:
			return errors.New("some upgrades could not be judged: fix what the answer names, and run again")
		}
		return nil
	}
	return cmd
}
