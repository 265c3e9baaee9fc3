package check

import (
	"context"
	"strings"

	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A depth is how far a run has got with a resource.
type depth int

const (
	unreached depth = iota
	planned         // or refreshed, read or opened
	applied
)

// A reach holds the depth of each resource, data source and ephemeral resource, by its address without keys.
type reach map[string]depth

var (
	plannedLine = lazyregexp.New(`(?m)^  # (\S.*?) (?:is tainted, so )?` +
		`(?:will be (?:created|updated|replaced|destroyed|imported|read)|must be replaced)|` +
		`^(\S.*?): (?:Refreshing state\.\.\.|Read complete|Open(?:ing)? complete|Configuration unknown)`)
	appliedLine = lazyregexp.New(`(?m)^(\S.*?): (?:Creation|Modifications|Destruction) complete`)
)

// read adds what Terraform's output shows. Unlike a saved plan, that also tells of data sources and ephemeral resources.
func (r reach) read(output string) {
	for _, m := range plannedLine.FindAllStringSubmatch(output, -1) {
		r.add(m[1]+m[2], planned)
	}
	for _, m := range appliedLine.FindAllStringSubmatch(output, -1) {
		r.add(m[1], applied)
	}
}

func (r reach) add(address string, d depth) {
	address = strings.Join(tflang.AddressSteps(address), ".")
	r[address] = max(r[address], d)
}

// A watchedLab notes what its trials reach. It runs one at a time.
type watchedLab struct {
	probe.Lab
	reach reach
}

// Run implements trial.Runner.
func (w watchedLab) Run(ctx context.Context, t trial.Trial) (trial.Result, error) {
	res, err := w.Lab.Run(ctx, t)
	w.reach.read(res.Output)
	return res, err
}

// typeAt returns the type of the block at an address, as in acme_queue and data.acme_zone.
func typeAt(address string) string {
	steps := tflang.AddressSteps(address)
	for len(steps) > 2 && steps[0] == "module" {
		steps = steps[2:]
	}
	return strings.Join(steps[:max(0, len(steps)-1)], ".")
}
