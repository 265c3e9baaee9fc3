package minimize

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// These prefixes make names for the things other than blocks that without can take out.
const (
	fileTag     = "file\x00\x00"
	stateTag    = "state\x00\x00"
	providerTag = "provider\x00\x00"
)

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(x T) bool { return !keep(x) })
}

func (c *config) ids(match func(*block) bool) (ids []string) {
	for _, b := range c.blocks {
		if c.index().byID[b.id][0] == b && match(b) {
			ids = append(ids, b.id)
		}
	}
	return ids
}

func (c *config) calls() []string {
	return c.ids(func(b *block) bool { return b.kind == "module" })
}

// effects lists the blocks that count even when nothing refers to them.
func (c *config) effects() []string {
	return c.ids(func(b *block) bool {
		return !slices.Contains([]string{"variable", "locals", "provider"}, b.kind) &&
			(b.kind != "output" || b.dir() == c.root)
	})
}

// unused lists the variables, locals, module outputs and providers that no effect needs.
func (c *config) unused() []string {
	starts := c.effects()
	for _, e := range c.state {
		starts = append(starts, e.owners...)
	}
	needed := reach(starts, c.requires)
	names := c.ids(func(b *block) bool { return !needed[b.id] })
	used := c.usedProviders()
	for _, address := range c.providers {
		if !used[address] && !c.isSubject(address) {
			names = append(names, providerTag+address)
		}
	}
	return names
}

// without takes out the named things, all that needs them, and the modules and state that this leaves behind.
func (c *config) without(names []string) *config {
	gone := reach(names, func(string) []string { return nil })
	c = c.withoutProviders(gone)
	users := c.dependants()
	gone = reach(names, func(id string) []string { return users[id] })
	next := c.withBlocks(where(c.blocks, func(b *block) bool { return !gone[b.id] }))
	modules := next.modules()
	var blocks []*block
	for _, b := range next.blocks {
		if slices.Contains(modules, b.dir()) {
			blocks = append(blocks, c.detach(b, gone))
		}
	}
	next = c.withBlocks(blocks)
	next.files = where(c.files, func(name string) bool { return !gone[fileTag+name] })
	next.state = where(c.state, func(e *entry) bool {
		return !gone[stateTag+e.address] && !slices.ContainsFunc(e.owners, func(id string) bool {
			return !next.has(id)
		})
	})
	return next
}

// withoutProviders takes out every trace of the named providers, which nothing may use.
func (c *config) withoutProviders(gone map[string]bool) *config {
	var blocks []*block
	for _, b := range c.blocks {
		if b.kind == "provider" && gone[providerTag+c.provider(b.dir(), b.name())] {
			continue
		}
		var cuts []splice
		for _, pair := range b.passed() {
			if gone[providerTag+c.provider(b.dir(), b.source(pair.Value))] {
				cuts = append(cuts, b.cut(hcl.RangeBetween(pair.Key.Range(), pair.Value.Range())))
			}
		}
		if cuts != nil {
			b = cmp.Or(b.spliced(cuts), b)
		}
		blocks = append(blocks, b)
	}
	next := c.withBlocks(blocks)
	next.providers = where(c.providers, func(address string) bool { return !gone[providerTag+address] })
	return next
}

// detach drops a block's depends_on entries and module arguments for what is gone.
func (c *config) detach(b *block, gone map[string]bool) *block {
	if b.kind == "module" {
		for name := range b.attrs {
			if gone[id(c.child(b.id), "var", name)] {
				b = b.unset(name)
			}
		}
	}
	if b.syntax == nil || b.kind == "locals" || b.attrs["depends_on"] == nil {
		return b
	}
	entries, _ := hcl.ExprList(b.attrs["depends_on"].Expr)
	var cuts []splice
	for _, e := range entries {
		if refs := e.Variables(); len(refs) > 0 && gone[head(b.dir(), tflang.ReferenceSteps(refs[0]))] {
			cuts = append(cuts, b.cut(e.Range()))
		}
	}
	switch len(cuts) {
	case 0:
		return b
	case len(entries):
		return b.unset("depends_on")
	}
	return cmp.Or(b.spliced(cuts), b)
}

func (c *config) findFailing() {
	for _, address := range c.in.Addresses {
		ids, complete := c.along(c.root, tflang.AddressSteps(address))
		c.failingPath = append(c.failingPath, ids...)
		if complete && len(ids) > 0 {
			c.failing = append(c.failing, ids[len(ids)-1])
		}
	}
	if len(c.failing) < len(c.in.Addresses) {
		// The one at fault may be only in the state, and then any block can go.
		c.failing = nil
	}
}

// guess keeps only the failing resources and what they need.
func (c *config) guess() *config {
	blamed := func(e *entry) bool {
		return slices.ContainsFunc(c.in.Addresses, func(address string) bool {
			return slices.Equal(tflang.AddressSteps(address), tflang.AddressSteps(e.address))
		})
	}
	for len(c.in.Addresses) > 0 {
		starts := slices.Clone(c.failingPath)
		starts = append(starts, c.ids(func(b *block) bool {
			return b.kind == "import" && slices.ContainsFunc(c.requires(b.id), func(id string) bool {
				return slices.Contains(c.failing, id)
			})
		})...)
		needed := reach(starts, c.requires)
		var names []string
		for _, e := range c.state {
			if needed[e.resource] || blamed(e) {
				starts = append(starts, e.owners...)
			} else {
				names = append(names, stateTag+e.address)
			}
		}
		needed = reach(starts, c.requires)
		names = append(names, c.ids(func(b *block) bool { return !needed[b.id] })...)
		names = append(names, where(c.unused(), func(name string) bool { return !c.has(name) })...)
		if len(names) == 0 {
			break
		}
		next := c.without(names)
		if !next.mayReplace(c) {
			break
		}
		c = next
	}
	return c.without(c.unmentionedFiles())
}
