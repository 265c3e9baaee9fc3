package runner

import (
	"context"
	"errors"
	"io"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfbisect/tfbisect/internal/util/jsonstream"
)

// A shownPlan is what is kept of the output of `show -json`, which has several copies of every resource.
type shownPlan struct {
	changes   []Change
	outputs   map[string]*tfjson.Change
	dependsOn dependencies
}

// showPlan goes without terraform-exec, which would first start the CLI to ask for its version.
func (r *Run) showPlan(ctx context.Context, path string) (shownPlan, error) {
	printed, printer := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- r.ask(ctx, r.withArgs("show", "-json", "-no-color", path), printer)
		_ = printer.Close()
	}()
	plan, err := readShownPlan(printed)
	_, _ = io.Copy(io.Discard, printed) // so that the command can end
	return plan, errors.Join(<-ended, err)
}

// readShownPlan holds one resource at a time.
func readShownPlan(printed io.Reader) (shownPlan, error) {
	d := jsonstream.NewDecoder(printed)
	plan := shownPlan{dependsOn: dependencies{}}
	var header tfjson.Plan
	err := d.Object(func(key string) error {
		switch key {
		case "format_version":
			return d.Decode(&header.FormatVersion)
		case "resource_changes":
			return d.Array(func() error { return plan.readChange(d) })
		case "output_changes":
			return d.Decode(&plan.outputs)
		case "planned_values":
			return readValues(d, d.Skip)
		case "prior_state":
			return d.Member("values", func() error {
				return readValues(d, func() error { return plan.dependsOn.readShown(d) })
			})
		}
		return d.Skip()
	})
	if err != nil {
		return shownPlan{}, err
	}
	return plan, header.Validate()
}

func (p *shownPlan) readChange(d jsonstream.Decoder) error {
	var rc tfjson.ResourceChange
	if err := d.Decode(&rc); err != nil {
		return err
	}
	if change, acts := resourceChange(rc); acts {
		p.changes = append(p.changes, change)
	}
	return nil
}

// readValues calls resources at the list of each module's resources.
func readValues(d jsonstream.Decoder, resources func() error) error {
	return d.Member("root_module", func() error { return readModule(d, resources) })
}

func readModule(d jsonstream.Decoder, resources func() error) error {
	return d.Object(func(key string) error {
		switch key {
		case "resources":
			return resources()
		case "child_modules":
			return d.Array(func() error { return readModule(d, resources) })
		}
		return d.Skip()
	})
}
