package minimize

import (
	"slices"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

var (
	// Data sources of these types, or with these arguments, do whatever their arguments say.
	actingTypes     = []string{"external", "http", "aws_lambda_invocation"}
	actingArguments = []string{"program", "interpreter", "lifecycle_commands", "postrender", "command", "commands",
		"script", "exec"}
	// A managed resource's command is nearly always for some remote machine, and is not run by a plan.
	actingResourceArguments = actingArguments[:4]
	actingCheck             = lazyregexp.New(`"(external|http)"|\bprogram\b`)
)

func (b *block) runsPrograms() bool {
	arguments := actingArguments
	switch {
	case b.kind == "check":
		return actingCheck.Match(b.src)
	case !b.isResource():
		return false
	case b.kind == "resource":
		arguments = actingResourceArguments
	case slices.Contains(actingTypes, b.labels[0]):
		return true
	}
	return slices.ContainsFunc(arguments, func(name string) bool { _, ok := b.refs[name]; return ok })
}

// frozen returns the blocks that may only go whole, together with all that needs them. Attempts
// run with real credentials, and a changed value could aim a provider at another account or
// endpoint, or have a program do something else. So these are the provider blocks, the blocks
// that run programs, and everything that their values come from.
func (c *config) frozen() map[string]bool {
	if c.guarded == nil {
		var starts []string
		for _, b := range c.blocks {
			if b.kind == "provider" || b.runsPrograms() {
				starts = append(starts, b.id)
			}
		}
		c.guarded = reach(starts, func(id string) []string {
			ids := c.needs(id, true)
			for _, call := range c.index().callers[c.index().byID[id][0].dir()] {
				ids = append(ids, call.id)
			}
			return ids
		})
	}
	return c.guarded
}

// mayReplace turns down, without an attempt, a candidate that has lost all the failing resources
// or the state of a frozen one, whose values would then be unknown.
func (c *config) mayReplace(old *config) bool {
	if len(c.failing) > 0 && !slices.ContainsFunc(c.failing, c.has) {
		return false
	}
	for _, e := range old.state {
		lostCall := func(id string) bool { return !c.has(id) }
		if c.frozen()[e.resource] && !slices.Contains(c.state, e) && !slices.ContainsFunc(e.calls, lostCall) {
			return false
		}
	}
	return true
}
