package symptom

import (
	"testing"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
)

func TestAPastedPlanIsMatchedByItsLines(t *testing.T) {
	const unknown = "(known after apply)"
	plan := func(action runner.Action, path, after string) Observation {
		d := runner.Detail{Path: path, After: after, Forces: action == runner.Replace}
		c := Change{Address: "module.m.acme_disk.mine", Action: action, Details: []runner.Detail{d}}
		if after != unknown || d.Forces {
			c.Attributes = []string{attributeOf(d)}
		}
		return Observation{Ended: true, Plan: &Plan{Changes: []Change{c}}}
	}
	update := func(path, after string) Observation { return plan(runner.Update, path, after) }
	replace := func(path string) Observation { return plan(runner.Replace, path, "1") }
	pasted := func(replaces bool, resourceType, name, after string) Rule {
		return &PastedPlan{Replaces: replaces, Lines: []trial.PlanLine{{Type: resourceType, Name: name, After: after}}}
	}
	zero := pasted(false, "acme_disk", "size", "0")
	for name, c := range map[string]struct {
		rule         Rule
		start, other Observation
		want         string
	}{
		"the same value":        {zero, update("size", "0"), update("size", "0"), "bad"},
		"another value":         {zero, update("size", "0"), update("size", unknown), "good"},
		"the reporter's value":  {zero, update("size", "7"), update("size", "8"), "bad"},
		"another attribute":     {zero, update("size", "7"), update("zone", unknown), "good"},
		"not at the start":      {zero, update("zone", "0"), Observation{}, "not picked"},
		"another type":          {pasted(false, "acme_vm", "", ""), update("size", "0"), Observation{}, "not picked"},
		"only a heading":        {pasted(false, "acme_disk", "", ""), update("size", "0"), update("size", "1"), "bad"},
		"a nested key":          {pasted(false, "", "a.b", "1"), update(`tags["a.b"]`, "1"), update("tags.c", "1"), "good"},
		"not yet known":         {pasted(false, "", "id", unknown), update("id", unknown), update("id", unknown), "bad"},
		"forced alike":          {pasted(true, "", "port", "2"), replace("rule[0].port"), replace("rule[1].port"), "bad"},
		"forced by another":     {pasted(true, "", "size", "1"), replace("size"), replace("zone"), "good"},
		"not forced":            {pasted(true, "", "size", "1"), update("size", "1"), Observation{}, "not picked"},
		"any change, unknown":   {AnyChange{}, update("size", "0"), update("size", unknown), "bad"},
		"any change, elsewhere": {AnyChange{}, update("size", "0"), update("zone", unknown), "good"},
	} {
		got := "not picked"
		if picked := c.rule.Pick(c.start); len(picked) > 0 {
			got = string(MatchersFor(c.start, picked...)[0].Judge(c.other).Is)
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
