package symptom

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/runner"
)

// A PastedPlan asks only about the changes that a plan from elsewhere shows. Use a pointer to it.
type PastedPlan struct {
	// Replaces is set if Lines are those that force replacements, rather than those of updates.
	Replaces bool
	Lines    []trial.PlanLine
}

// Broader returns the rule that asks about every change of the kind.
func (p *PastedPlan) Broader() Rule {
	if p.Replaces {
		return Replacement{}
	}
	return AnyChange{}
}

// Read implements Rule.
func (*PastedPlan) Read(res trial.Result) Observation { return Observe(res) }

// Needs implements Rule.
func (*PastedPlan) Needs() Needs { return Needs{Changes: true} }

// Pick implements Rule. Resources go by their types, as their names are the reporter's.
func (p *PastedPlan) Pick(o Observation) (symptoms []Symptom) {
	for _, c := range o.Plan.Unasked() {
		lines := slices.DeleteFunc(slices.Clone(p.Lines), func(l trial.PlanLine) bool {
			return l.Type != "" && !slices.Contains(tflang.AddressSteps(c.Address), l.Type)
		})
		u := unwanted{Change: c, replacement: p.Replaces}
		switch {
		case p.Replaces && c.Action != runner.Replace:
		case !slices.ContainsFunc(lines, func(l trial.PlanLine) bool { return l.Name == "" }):
			symptoms = append(symptoms, u.byLine(lines)...)
		case p.Replaces:
			symptoms = append(symptoms, u.symptom())
		default:
			symptoms = append(symptoms, u.byAttribute()...)
		}
	}
	return byHarm(symptoms)
}

// byLine makes a symptom of each attribute that the lines show. If an update plans the very value
// that was pasted, that value is the symptom. Any other may be an id or a time of the reporter's.
func (u unwanted) byLine(lines []trial.PlanLine) (symptoms []Symptom) {
	sought := map[string]runner.Detail{}
	var attributes []string
	for _, d := range u.Details {
		for _, l := range lines {
			if !hasStep(d.Path, l.Name) || u.replacement && !d.Forces {
				continue
			}
			attribute := attributeOf(d)
			if !slices.Contains(attributes, attribute) {
				attributes = append(attributes, attribute)
			}
			if l.After == d.After && !u.replacement {
				sought[attribute] = d
			}
		}
	}
	for _, u.attribute = range attributes {
		u.pasted = new(sought[u.attribute])
		symptoms = append(symptoms, u.symptom())
	}
	return symptoms
}

// showsPasted reports whether a change has the line that u was made of.
func (u unwanted) showsPasted(c Change) bool {
	switch {
	case u.replacement:
		return c.Action == runner.Replace && slices.Contains(c.Attributes, u.attribute)
	case u.pasted.Path == "":
		return c.touches(u.attribute)
	}
	return slices.ContainsFunc(c.Details, func(d runner.Detail) bool {
		return d.Path == u.pasted.Path && d.After == u.pasted.After
	})
}

// hasStep reports whether a path such as rule[0].port has an attribute or a key.
func hasStep(path, name string) bool {
	steps := strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' })
	return slices.Contains(steps, name) || strings.Contains(path, "["+strconv.Quote(name)+"]")
}
