package tfcli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/util/environ"
	"github.com/tfbisect/tfbisect/workspace"
)

var (
	// oldest is the first release with dev_overrides.
	// https://github.com/hashicorp/terraform/blob/v0.14.0/command/cliconfig/provider_installation.go#L212
	oldest = version.Must(version.NewVersion("0.14.0"))
	// From this release on, OpenTofu takes required_version in .tf files to be about Terraform only.
	// https://github.com/opentofu/opentofu/blob/v1.12.0/internal/configs/diagnostics.go#L113
	tofuIgnoresRequired = version.Must(version.NewVersion("1.12.0"))
)

// Need says what a configuration asks of a CLI.
type Need struct {
	Dir      string
	Required version.Constraints
	// Given is set if the CLI was named with --terraform.
	Given bool
	// AnyVersion is set if Required need not be met, as probes will run other releases anyway.
	AnyVersion bool
	// Scratch is an existing directory beside the sandboxes. Empty means the temporary directory.
	Scratch string
	Env     environ.Overlay
}

// Choice is the CLI to run.
type Choice struct {
	CLI
	Notes []string       // for the report
	Build *release.Build // nil unless Choose installed the CLI; the caller releases it
}

// Choose takes the first installed CLI that meets the need, or else installs the newest release that does.
func Choose(ctx context.Context, installed []CLI, need Need, catalog *release.Catalog) (Choice, error) {
	if need.Given && len(installed) > 0 {
		return chooseGiven(ctx, installed[0], need)
	}
	for i, cli := range installed {
		if cli.Version == nil {
			var err error
			if cli, err = identify(ctx, need.Dir, cli.Path, false, need.Env); err != nil {
				continue
			}
		}
		if need.accepts(cli, i == 0) {
			return chooseInstalled(ctx, cli, need, catalog)
		}
	}
	if err := ctx.Err(); err != nil {
		return Choice{}, err
	}
	return installNewest(ctx, need, catalog)
}

// accepts reports whether cli will do. An OpenTofu that ignores required_version does so only if it is the
// user's likelier CLI: it must not take the place of the Terraform that the constraint asks for.
func (n Need) accepts(cli CLI, likelier bool) bool {
	switch {
	case cli.Version.LessThan(oldest):
		return false
	case n.AnyVersion, n.Required.Check(cli.Version.Core()):
		return true
	}
	return likelier && cli.Tofu && cli.Version.Core().GreaterThanOrEqual(tofuIgnoresRequired)
}

func chooseGiven(ctx context.Context, cli CLI, need Need) (Choice, error) {
	if cli.Version.LessThan(oldest) {
		return Choice{}, fmt.Errorf("%s is too old to force a provider's release: use %s or later", cli, oldest)
	}
	choice := Choice{CLI: cli}
	if !(Need{Required: need.Required}).accepts(cli, true) {
		choice.Notes = append(choice.Notes, fmt.Sprintf(
			"%s does not meet required_version %q, and was used as --terraform asks.", cli, need.Required))
	}
	if other := otherInSandbox(ctx, cli, need); other != "" {
		choice.Notes = append(choice.Notes, fmt.Sprintf(
			"--terraform names a wrapper that runs %s in the configuration's directory but %s outside it, "+
				"so probes may not have run %[1]s. Leave --terraform out, or name the executable itself.", cli, other))
	}
	return choice, ctx.Err()
}

const unwrappedNote = "%s was run without the wrapper or version manager that starts it from PATH. " +
	"If that also sets credentials or variables, export them, or name it with --terraform."

// chooseInstalled makes sure that probes run cli's release, even if it is behind a wrapper that hides its path.
func chooseInstalled(ctx context.Context, cli CLI, need Need, catalog *release.Catalog) (Choice, error) {
	if cli.unwrapped {
		return Choice{CLI: cli, Notes: []string{fmt.Sprintf(unwrappedNote, cli)}}, nil
	}
	other := otherInSandbox(ctx, cli, need)
	if other == "" || ctx.Err() != nil {
		return Choice{CLI: cli}, ctx.Err()
	}
	problem := fmt.Sprintf("%s runs %s in the configuration's directory but %s in a sandbox: "+
		"name the executable behind it with --terraform", cli.Path, cli, other)
	choice, err := install(ctx, cli, catalog)
	if err != nil {
		return Choice{}, fmt.Errorf("%s, as that release could not be fetched: %w", problem, err)
	}
	choice.Notes = []string{fmt.Sprintf(unwrappedNote, cli)}
	return choice, nil
}

// otherInSandbox says what a wrapper runs outside the user's directory, or returns "" if that is the same release.
func otherInSandbox(ctx context.Context, cli CLI, need Need) string {
	if !cli.wrapped {
		return ""
	}
	other, _, err := askVersion(ctx, cmp.Or(need.Scratch, os.TempDir()), cli.Path, need.Env)
	switch {
	case err != nil:
		return "nothing"
	case other.sameRelease(cli):
		return ""
	}
	return other.String()
}

func installNewest(ctx context.Context, need Need, catalog *release.Catalog) (Choice, error) {
	cli := CLI{Tofu: workspace.UsesTofu(need.Dir)}
	releases, err := catalog.List(ctx, cli.product())
	if err != nil {
		return Choice{}, fmt.Errorf(
			"no %s on PATH is suitable, and none could be fetched (name one with --terraform): %w", cli.product().Type, err)
	}
	cli.Version = newest(releases, need.Required)
	if cli.Version == nil {
		return Choice{}, fmt.Errorf("no %s release from %s on meets required_version %q: "+
			"correct it, or name a CLI with --terraform", cli.Name(), oldest, need.Required)
	}
	return install(ctx, cli, catalog)
}

// newest returns the newest usable release that meets required, or nil.
func newest(releases []release.Release, required version.Constraints) *version.Version {
	return release.Newest(releases, func(v *version.Version) bool {
		// A constraint admits a prerelease only by naming one, but no constraint at all admits any.
		unaskedPrerelease := v.Prerelease() != "" && len(required) == 0
		return required.Check(v) && !unaskedPrerelease && !v.LessThan(oldest)
	})
}

// install fetches the release that cli names.
func install(ctx context.Context, cli CLI, catalog *release.Catalog) (Choice, error) {
	build, err := catalog.Install(ctx, cli.product(), cli.Version)
	if err != nil {
		return Choice{}, fmt.Errorf("cannot get %s: %w", cli, err)
	}
	fetched := CLI{Path: build.Path, Version: cli.Version, Tofu: cli.Tofu, Platform: catalog.Platform()}
	return Choice{CLI: fetched, Build: build}, nil
}

func (c CLI) product() tfaddr.Provider {
	if c.Tofu {
		return release.OpenTofu
	}
	return release.Terraform
}
