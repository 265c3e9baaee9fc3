package symptom

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// A Plan is what a successful plan would do.
type Plan struct {
	Changes []Change `json:"changes,omitempty"` // by address
	// Unreadable, if set, says why the changes are not known.
	Unreadable string `json:"unreadable,omitempty"`
}

// A Change is one planned action on a resource or an output.
type Change struct {
	Address string        `json:"address"`
	Action  runner.Action `json:"action"`
	// FromConfig is set if the configuration is behind it, which makes it no symptom.
	FromConfig bool `json:"asked,omitempty"`
	// Attributes are those that force a replacement, or else those that change.
	Attributes []string        `json:"attributes,omitempty"`
	Details    []runner.Detail `json:"details,omitempty"`
	// DependsOn names the resources and data sources that the resource depends on, without keys.
	DependsOn []string `json:"depends_on,omitempty"`
	// Digests tell the planned values of attributes apart, where a comparison has asked for them.
	Digests map[string]string `json:"digests,omitempty"`

	// otherValue is set if it is a symptom for the values that it gives its Attributes.
	otherValue bool
}

// An unwanted change is a replacement of a resource, or any change to one of its attributes. Taking
// attributes one at a time keeps old drift in one from hiding a new change in another.
type unwanted struct {
	Change
	replacement bool
	attribute   string // "" if none is known
	// evenAsked is set where two sets of modules are compared, which ask for different things.
	evenAsked bool
	// pasted is set if it is a line of a pasted plan. Unless its Path is "", only that value counts.
	pasted *runner.Detail
}

func planOf(p *trial.Plan) *Plan {
	if p == nil {
		return nil
	}
	plan := &Plan{Unreadable: p.Unreadable}
	for _, c := range p.Changes {
		plan.Changes = append(plan.Changes, Change{
			Address: c.Address, Action: c.Action, FromConfig: c.Asked,
			Attributes: c.Attributes(), Details: c.Details, DependsOn: c.DependsOn, Digests: p.Digests[c.Address],
		})
	}
	slices.SortStableFunc(plan.Changes, func(a, b Change) int { return cmp.Compare(a.Address, b.Address) })
	return plan
}

// Unasked returns the changes that the configuration does not ask for. A nil plan has none.
func (p *Plan) Unasked() []Change { return p.where(func(c Change) bool { return !c.FromConfig }) }

// Destructive returns the changes that destroy or replace something, asked for or not.
func (p *Plan) Destructive() []Change {
	return p.where(func(c Change) bool { return c.Action == runner.Replace || c.Action == runner.Delete })
}

func (p *Plan) where(keep func(Change) bool) []Change {
	if p == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Changes), func(c Change) bool { return !keep(c) })
}

// replacements makes a symptom of each resource that is replaced unasked.
func (p *Plan) replacements() (symptoms []Symptom) {
	for _, c := range p.Unasked() {
		if c.Action == runner.Replace {
			symptoms = append(symptoms, unwanted{Change: c, replacement: true}.symptom())
		}
	}
	return symptoms
}

// alterations makes a symptom of each attribute that changes unasked, in whatever way, the most harmful first.
func (p *Plan) alterations() (symptoms []Symptom) {
	for _, c := range p.Unasked() {
		symptoms = append(symptoms, unwanted{Change: c}.byAttribute()...)
	}
	return byHarm(symptoms)
}

func (u unwanted) byAttribute() (symptoms []Symptom) {
	if len(u.Attributes) == 0 {
		return []Symptom{u.symptom()}
	}
	for _, u.attribute = range u.Attributes {
		symptoms = append(symptoms, u.symptom())
	}
	return symptoms
}

func (u unwanted) symptom() Symptom {
	return Symptom{Failure: FailureOf([]Change{u.Change}), change: &u}
}

// DependsOn names the resources and data sources that a changed resource depends on. Other symptoms have none.
func (s Symptom) DependsOn() []string {
	if s.change == nil {
		return nil
	}
	return s.change.DependsOn
}

// TakesUnknownValue reports whether a value behind a change is not known until the apply, as one from another's is.
func (s Symptom) TakesUnknownValue() bool {
	return s.change != nil && slices.ContainsFunc(s.change.Details, func(d runner.Detail) bool {
		return d.After == "(known after apply)" && (d.Forces || s.change.Action == runner.Update)
	})
}

// find returns the plan's change that includes the unwanted one.
func (p *Plan) find(u unwanted) (Change, bool) {
	i, _ := slices.BinarySearchFunc(p.Changes, u.Address, func(c Change, address string) int {
		return cmp.Compare(c.Address, address)
	})
	for ; i < len(p.Changes) && p.Changes[i].Address == u.Address; i++ {
		if c := p.Changes[i]; (!c.FromConfig || u.evenAsked) && u.includedIn(c) {
			return c, true
		}
	}
	return Change{}, false
}

func (u unwanted) includedIn(c Change) bool {
	switch {
	case u.pasted != nil:
		return u.showsPasted(c)
	case u.otherValue:
		return c.Digests[u.attribute] == u.Digests[u.attribute]
	case u.replacement, u.evenAsked && u.Action != runner.Update && u.Action != c.Action:
		return c.Action == u.Action
	case c.Action == runner.Update && len(c.Attributes) == 0: // all that changes is not yet known
		return u.attribute == "" || len(c.Details) == 0 || c.touches(u.attribute)
	case c.Action == runner.Update || c.Action == runner.Import:
		return u.attribute == "" || slices.Contains(c.Attributes, u.attribute)
	}
	return true
}

// ChangesOf returns the changes behind symptoms, once each and with only those symptoms' attributes.
func ChangesOf(symptoms []Symptom) (changes []Change) {
	attributes := map[string][]string{}
	for _, s := range symptoms {
		if s.change == nil {
			continue
		}
		if attributes[s.change.Address] == nil {
			changes = append(changes, s.change.Change)
		}
		attributes[s.change.Address] = append(attributes[s.change.Address], s.change.attribute)
	}
	for i, c := range changes {
		if names := attributes[c.Address]; c.Action == runner.Update && len(names) < len(c.Attributes) {
			changes[i] = c.only(names)
		} else if c.otherValue {
			changes[i].Attributes = slices.DeleteFunc(names, func(name string) bool { return name == "" })
		}
	}
	return changes
}

func (c Change) only(attributes []string) Change {
	c.Attributes = attributes
	c.Details = slices.DeleteFunc(slices.Clone(c.Details), func(d runner.Detail) bool {
		return !slices.Contains(attributes, attributeOf(d))
	})
	return c
}

// touches reports whether an attribute changes, be it to a value that is not yet known.
func (c Change) touches(attribute string) bool {
	return slices.Contains(c.Attributes, attribute) ||
		slices.ContainsFunc(c.Details, func(d runner.Detail) bool { return attributeOf(d) == attribute })
}

func attributeOf(d runner.Detail) string {
	name, _, _ := strings.Cut(strings.ReplaceAll(d.Path, "[", "."), ".")
	return name
}

// FailureOf sums changes up as one failure.
func FailureOf(changes []Change) failure.Failure {
	f := failure.Failure{Kind: failure.Diff, Message: Describe(changes)}
	for _, c := range changes {
		f.Addresses = append(f.Addresses, c.Address)
	}
	return f
}

// Describe says what changes do, as in "a.b must be replaced (name)".
func Describe(changes []Change) string {
	var parts []string
	for _, c := range changes {
		parts = append(parts, c.String())
	}
	return words.List(parts)
}

func (c Change) String() string {
	switch {
	case trial.IsOutput(c.Address):
		return c.Address + " will change"
	case c.otherValue:
		return c.Address + " " + trial.Will(c.Action) + " with another " + strings.Join(c.Attributes, ", ")
	case len(c.Attributes) == 0:
		return c.Address + " " + trial.Will(c.Action)
	}
	return c.Address + " " + trial.Will(c.Action) + " (" + strings.Join(c.Attributes, ", ") + ")"
}

func (p *Plan) masked(mask func(string) string) *Plan {
	if p == nil {
		return nil
	}
	masked := &Plan{Unreadable: mask(p.Unreadable)}
	for _, c := range p.Changes {
		c.Details = slices.Clone(c.Details)
		for i, d := range c.Details {
			c.Details[i].Before = mask(d.Before)
			c.Details[i].After = mask(d.After)
		}
		masked.Changes = append(masked.Changes, c)
	}
	return masked
}
