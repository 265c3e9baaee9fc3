package write

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/versions"
	"github.com/tfbisect/tfbisect/internal/engine/subject"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// demandOn finds the constraints on a provider, or on the CLI if that is zero.
func (d *Draft) demandOn(selected Selection, provider tfaddr.Provider, v *version.Version) (demand, error) {
	wanted := demand{name: "the CLI", version: v, rule: asWritten}
	if !provider.IsZero() {
		wanted.name = provider.ForDisplay()
		wanted.rule = forProviders
	}
	for _, place := range selected.Requirements(provider) {
		if place.Module == "" {
			at, found, err := d.slotFor(place, provider, wanted.rule)
			if err != nil {
				return wanted, err
			}
			if found {
				wanted.slots = append(wanted.slots, at)
				continue
			}
		}
		wanted.fixed = append(wanted.fixed, place.Constraints...)
		switch {
		case place.Constraints.Check(v), place.Constraints.Check(v.Core()):
		case place.Module != "":
			return wanted, fmt.Errorf("%s is downloaded, and does not allow %s %s: raise or replace it first",
				place.Module, wanted.name, v)
		default:
			return wanted, byHand(fmt.Sprintf("%s:%d", place.File, place.Line), wanted.name+" "+v.String())
		}
	}
	return wanted, nil
}

func byHand(place, what string) error {
	return fmt.Errorf("the version at %s is not written out there or in a local of its own: change it to %s by hand",
		place, what)
}

func (d *Draft) moveProvider(ctx context.Context, selected Selection, provider tfaddr.Provider) error {
	product := trial.Product{Provider: provider}
	build := selected.Builds.Of(product)
	of := d.root.session.Subjects.Of(product)
	switch {
	case of.Override != "":
		return nil
	case build.Version == nil:
		return fmt.Errorf("the build of %s that was tested is no release of it: put its source back by hand",
			provider.ForDisplay())
	}
	wanted, err := d.demandOn(selected, provider, build.Version)
	if err != nil {
		return err
	}
	findings, isListed := selected.Findings[product]
	// A module that moves may allow more than before, and with no lock file init would take that.
	mayDrift := len(selected.Moves) > 0 && d.lock == nil && of.Product == product
	if isListed || mayDrift {
		offered, err := of.Offered(ctx, subject.Bounds{})
		if err != nil {
			return err
		}
		if err := wanted.narrow(findings, offered); err != nil {
			return err
		}
	}
	isTooWide := len(wanted.gains) > 0 || wanted.overshoots(wanted.fixed)
	if isTooWide && len(wanted.slots) == 0 && d.lock == nil {
		return fmt.Errorf("there is no lock file, and no constraint on %s to edit: add it to required_providers",
			wanted.name)
	}
	d.demands = append(d.demands, wanted)
	return d.relock(provider, wanted, isListed)
}

// moveCLI edits required_version, and the file by which a version manager chooses the CLI.
func (d *Draft) moveCLI(selected Selection) error {
	wanted, err := d.demandOn(selected, tfaddr.Provider{}, selected.CLI)
	if err != nil {
		return err
	}
	if err := wanted.narrow(selected.Findings[trial.CLI], nil); err != nil {
		return err
	}
	d.demands = append(d.demands, wanted)
	named := versions.CLIFile(d.root.dir, depthOf(d.root.dir), d.root.session.Lab.CLI.Tofu)
	if named == nil && len(wanted.slots) == 0 {
		return errors.New("no file of yours names the CLI's version: add required_version or a version file")
	}
	if named == nil {
		return nil
	}
	f, err := d.open(d.root.pathOf(named.Path))
	if err != nil {
		return err
	}
	found := f.line(named.Line).words(named.Version.String())
	if len(found) == 0 {
		return byHand(named.Path, selected.CLI.String())
	}
	d.edits = append(d.edits, edit{found[0], selected.CLI.String()})
	return nil
}
