package reduce

import (
	"context"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/engine/probe"
	"github.com/tfbisect/tfbisect/internal/engine/symptom"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// maxIsolations bounds the runs spent on getting other crashes out of the way.
const maxIsolations = 30

// isolate looks for resources that fail as wanted by themselves. A provider shows only its first crash, so
// another may hide the one wanted, always or now and then. It runs each resource that a crash blames
// alone, and then the rest without them. The targets are nil if no run is the one wanted.
func isolate(ctx context.Context, prober probe.Prober, crashed probe.Run, resources []string,
	wanted func(symptom.Observation) bool,
) (run probe.Run, targets []string, err error) {
	if len(prober.Command.Targets) > 0 || !prober.Command.Plans() {
		return run, nil, nil
	}
	rest := slices.DeleteFunc(resources, func(address string) bool { return strings.HasPrefix(address, "action.") })
	budget := maxIsolations
	for run = crashed; len(rest) > 0; {
		crash, _ := run.Seen.Crash()
		var tries [][]string
		for _, address := range crash.Addresses {
			tries = append(tries, []string{address})
			rest = slices.DeleteFunc(rest, func(other string) bool { return other == failure.WithoutKeys(address) })
		}
		if len(tries) == 0 {
			break
		}
		if len(rest) > 0 {
			tries = append(tries, slices.Clone(rest))
		}
		for _, targets := range tries {
			budget--
			if budget < 0 {
				return run, nil, nil
			}
			run, err = prober.Targeting(targets).Try(ctx, crashed.Request)
			if err != nil || wanted(run.Seen) {
				return run, targets, err
			}
		}
	}
	return run, nil, nil
}
