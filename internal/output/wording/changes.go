package wording

import (
	"fmt"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner"
)

// Limits on how much of a plan the formats for people show.
const (
	maxChanges    = 10
	maxAttributes = 8
	maxValue      = 120
)

// intent names the worst that changes do, as in "replace a.b and c.d".
func intent(changes []report.Change) string {
	var replaced, changed []string
	for _, c := range changes {
		changed = append(changed, c.Address)
		if c.Action == string(runner.Replace) {
			replaced = append(replaced, c.Address)
		}
	}
	if len(replaced) > 0 {
		return "replace " + list(replaced)
	}
	return "change " + list(changed)
}

// changeLines shows changes much as a plan does, with what forces each replacement.
func changeLines(changes []report.Change) (lines []string) {
	for _, c := range changes[:min(len(changes), maxChanges)] {
		lines = append(lines, inert.Line(c.Address+" "+trial.Will(runner.Action(c.Action)), maxReason))
		for _, a := range c.Attributes[:min(len(c.Attributes), maxAttributes)] {
			before, after := whereTheyDiffer(a.Before, a.After)
			line := fmt.Sprintf("  ~ %s = %s -> %s", inert.Line(a.Path, maxName), before, after)
			if a.Forces {
				line += " # forces replacement"
			}
			lines = append(lines, line)
		}
		if more := len(c.Attributes) - maxAttributes; more > 0 {
			lines = append(lines, "  and "+words.Count(more, "more attribute"))
		}
	}
	if more := len(changes) - maxChanges; more > 0 {
		lines = append(lines, "and "+words.Count(more, "more change"))
	}
	return lines
}

// whereTheyDiffer shortens two values, leaving out a long common beginning rather than their difference.
func whereTheyDiffer(before, after string) (string, string) {
	const context = 20
	a := []rune(before)
	b := []rune(after)
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if same > maxValue/2 && max(len(before), len(after)) > maxValue {
		before = "…" + string(a[same-context:])
		after = "…" + string(b[same-context:])
	}
	return inert.Line(before, maxValue), inert.Line(after, maxValue)
}
