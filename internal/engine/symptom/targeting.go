package symptom

import (
	"strconv"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

var targetOption = lazyregexp.New(`-target=("(?:[^"\\]|\\.)*")`)

// MissingTargets returns the moved resources without which Terraform has refused to plan a run's targets.
// https://github.com/hashicorp/terraform/blob/v1.11.4/internal/terraform/context_plan.go
func (o Observation) MissingTargets() (targets []string) {
	for _, s := range o.Failures {
		if !strings.HasPrefix(s.Message, "Moved resource instances excluded by targeting") {
			continue
		}
		for _, option := range targetOption.FindAllStringSubmatch(s.Message, -1) {
			if target, err := strconv.Unquote(option[1]); err == nil {
				targets = append(targets, target)
			}
		}
	}
	return targets
}

// readsIn counts the instances that an output shows to have been refreshed or read.
func readsIn(output string) int {
	read := map[string]bool{}
	for line := range strings.Lines(output) {
		for _, mark := range []string{": Refreshing state...", ": Reading..."} {
			if address, _, found := strings.Cut(line, mark); found {
				read[address] = true
			}
		}
	}
	return len(read)
}
