package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/command/upgrade"
	"github.com/tfbisect/tfbisect/internal/engine/spec"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/terraform/tfcmd"
)

type upgradeOptions struct {
	commonFlags
	request       spec.Request
	from, failOn  string
	apply, resume bool
	changedOnly   bool
	write         bool
}

func upgradeCommand(p *program) *cobra.Command {
	var o upgradeOptions
	cmd := &cobra.Command{
		Use:   "upgrade [DIR] [-- COMMAND]",
		Short: "Judge a branch that upgrades something, or find how far you can go",
		Long: `Plans the base commit and the work tree on one state. If the work tree shows a
new crash, error or change, it names the provider, module or Terraform release
behind that, and the versions to use. If no upgrade is under way, the newest
releases are tried. Exits 2 if a dependency regressed, else 1 if one could not
be judged. At the top of a repository or a Terragrunt stack, it judges each root
whose dependencies changed, and plans no other.`,
		Example: `  tfbisect upgrade                    # this branch, or else how far you can go
  tfbisect upgrade --fail-on replace  # let updates pass
  tfbisect upgrade -- validate        # with no credentials
  tfbisect upgrade --from v1.4 --format markdown`,
		Args: inputArgs,
	}
	f := cmd.Flags()
	f.StringVar(&o.from, "from", "", "compare with this git `ref`, or lock file")
	f.BoolVar(&o.changedOnly, "changed-only", false, "pass at once if no dependency has changed")
	addChoice(cmd, &o.failOn, "fail-on", "the mildest `symptom` that fails", "change", "replace")
	f.BoolVar(&o.apply, "apply", false, "apply too, behind a fence that lets nothing change")
	f.BoolVar(&o.request.Bounds.Prerelease, "prerelease", false, "include prereleases")
	f.BoolVar(&o.resume, "resume", false, "go on with this directory's last run")
	addWrite(cmd, &o.write)
	format := addFormat(cmd)
	addTerraformFlags(cmd, &o.request)
	o.add(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		env, err := p.newEnv(cmd)
		if err != nil {
			return err
		}
		options := o.parse(args, cmd.ArgsLenAtDash())
		if upgrade.HoldsRoots(cmd.Context(), options) {
			all, err := upgrade.RunAll(cmd.Context(), options, env)
			env.Display.Close()
			if all == nil {
				return err
			}
			return cmp.Or(errors.Join(err, p.answer(cmd, all, *format)), errorForRoots(all))
		}
		u, err := upgrade.Run(cmd.Context(), options, env)
		env.Display.Close()
		if u == nil {
			return err
		}
		if err = errors.Join(err, p.answer(cmd, u, *format)); err != nil {
			return err
		}
		return errorForUpgrade(u)
	}
	return cmd
}

func (o *upgradeOptions) parse(args []string, dash int) upgrade.Options {
	request := o.request
	var path string
	path, request.Action.Line = splitArgs(args, dash)
	if o.apply {
		request.Action.Name = tfcmd.Apply
	}
	options := o.options(path, request)
	options.Resume = o.resume
	return upgrade.Options{
		Options: options, From: o.from, OnlyReplacements: o.failOn == "replace", ChangedOnly: o.changedOnly,
		Write: o.write,
	}
}

// errorForUpgrade returns the error that gives an answer its exit code.
func errorForUpgrade(u *report.Upgrade) error {
	switch {
	case len(u.Having(report.Regressed)) > 0:
		return errNegative
	case u.OwnFailure != nil:
		return errors.New("the branch's own edit fails: correct it, and run again")
	case len(u.Having(report.Untestable)) > 0:
		return errors.New("some upgrades could not be judged: fix what the answer names, and run again")
	}
	return nil
}

// errorForRoots does the same for many roots.
func errorForRoots(all *report.Roots) error {
	switch {
	case len(all.Having(report.Regressed)) > 0:
		return errNegative
	case len(all.Having(report.Untestable)) > 0:
		return errors.New("some roots could not be judged: fix what the answer names, and run again")
	}
	return nil
}
