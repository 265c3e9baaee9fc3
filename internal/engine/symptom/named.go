package symptom

import (
	"slices"

	"github.com/tfbisect/tfbisect/runner"
)

// A NamedRule is one that --fail-on offers.
type NamedRule struct {
	Name string
	Rule Rule
}

// NamedRules are in the order in which the help lists them. Saved runs hold their names.
var NamedRules = []NamedRule{
	{"replace", Replacement{}},
	{"change", AnyChange{}},
	{"timeout", Hang{}},
}

// Named returns nil for a name that is not among them.
func Named(name string) Rule {
	for _, named := range NamedRules {
		if named.Name == name {
			return named.Rule
		}
	}
	return nil
}

// NameOf returns "" for a rule that is not among them. A pasted plan has the name of the rule that it narrows.
func NameOf(rule Rule) string {
	if pasted, isPasted := rule.(*PastedPlan); isPasted {
		rule = pasted.Broader()
	}
	for _, named := range NamedRules {
		if named.Rule == rule {
			return named.Name
		}
	}
	return ""
}

// RuleFor returns the rule that finds the worst of some changes.
func RuleFor(changes []Change) Rule {
	if slices.ContainsFunc(changes, func(c Change) bool { return c.Action == runner.Replace }) {
		return Replacement{}
	}
	return AnyChange{}
}
