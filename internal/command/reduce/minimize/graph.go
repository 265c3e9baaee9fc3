package minimize

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// A config is one candidate. It does not change once made.
type config struct {
	*origin
	blocks []*block
	state  []*entry
	// files are those that are not configuration.
	files []string
	// providers are the addresses that are still required.
	providers []string

	indexed  *index
	guarded  map[string]bool
	rendered *tree
}

type index struct {
	byID map[string][]*block
	// callers and outputs are keyed by a module's directory.
	callers, outputs map[string][]*block
	providers        []*block
}

func (c *config) withBlocks(blocks []*block) *config {
	return &config{origin: c.origin, blocks: blocks, state: c.state, files: c.files, providers: c.providers}
}

func (c *config) index() *index {
	if c.indexed != nil {
		return c.indexed
	}
	x := &index{byID: map[string][]*block{}, callers: map[string][]*block{}, outputs: map[string][]*block{}}
	c.indexed = x
	for _, b := range c.blocks {
		x.byID[b.id] = append(x.byID[b.id], b)
	}
	for _, b := range c.blocks {
		switch b.kind {
		case "module":
			x.callers[c.child(b.id)] = append(x.callers[c.child(b.id)], b)
		case "output":
			x.outputs[b.dir()] = append(x.outputs[b.dir()], b)
		case "provider":
			x.providers = append(x.providers, b)
		}
	}
	return x
}

func (c *config) has(id string) bool { return c.index().byID[id] != nil }

// child is the directory that a module block names, if it is local.
func (b *block) child() string {
	source, isLocal := tflang.LocalSource(b.text("source"))
	if b.kind != "module" || !isLocal {
		return ""
	}
	return path.Join(b.dir(), source)
}

// child is the directory that a module call leads to once overrides apply.
func (c *config) child(call string) (dir string) {
	for _, b := range c.index().byID[call] {
		if b.attrs["source"] != nil {
			dir = b.child()
		}
	}
	return dir
}

func isCallMeta(name string) bool {
	return slices.Contains([]string{"source", "version", "count", "for_each", "providers", "depends_on",
		"lifecycle"}, name)
}

// head gives the id of the block that a reference starts with, which need not exist.
func head(dir string, names []string) string {
	if len(names) > 0 && names[0] == "resource" {
		names = names[1:]
	}
	if len(names) == 0 {
		return id(dir)
	}
	return id(dir, names[:min(tflang.NameLength(names[0]), len(names))]...)
}

// along gives the ids of the module calls in an address and then of its resource, as far as they exist.
func (c *config) along(dir string, address []string) (ids []string, complete bool) {
	for len(address) > 0 {
		next := head(dir, address)
		if !c.has(next) {
			return ids, false
		}
		ids = append(ids, next)
		if address[0] != "module" {
			break
		}
		dir = c.child(next)
		address = address[2:]
	}
	return ids, true
}

func (c *config) targets(dir string, refs []hcl.Traversal) (ids []string) {
	for _, ref := range refs {
		names := tflang.ReferenceSteps(ref)
		target := head(dir, names)
		if !c.has(target) {
			continue
		}
		ids = append(ids, target)
		if names[0] != "module" {
			continue
		}
		outputs := c.index().outputs[c.child(target)]
		named := len(names) > 2 && c.has(id(c.child(target), "output", names[2]))
		for _, output := range outputs {
			if !named || output.name() == names[2] {
				ids = append(ids, output.id)
			}
		}
	}
	return ids
}

// needs lists what a block cannot do without. What a call passes to a variable is needed by that
// variable, so that the two can go together while the call stays. Unless strict, depends_on is
// left out wherever its entries can be removed instead.
func (c *config) needs(of string, strict bool) (ids []string) {
	for _, b := range c.index().byID[of] {
		dir := b.dir()
		for name, refs := range b.refs {
			switch {
			case name == "depends_on" && b.kind != "locals":
				for _, ref := range refs {
					if target := head(dir, tflang.ReferenceSteps(ref)); (strict || b.syntax == nil) && c.has(target) {
						ids = append(ids, target)
					}
				}
			case b.kind == "module" && !isCallMeta(name) && c.has(id(c.child(of), "var", name)):
			case name == "to" && (b.kind == "import" || b.kind == "moved"):
				path, _ := c.along(dir, b.address("to"))
				ids = slices.Concat(ids, path, c.targets(dir, refs[min(1, len(refs)):]))
			default:
				ids = append(ids, c.targets(dir, refs)...)
			}
		}
		if b.kind == "variable" {
			for _, call := range c.index().callers[dir] {
				ids = append(ids, c.targets(call.dir(), call.refs[b.name()])...)
			}
		}
		providers := b.providerRefs()
		for _, pair := range b.passed() {
			providers = append(providers, providerRef.FindString(b.source(pair.Value)))
		}
		for _, ref := range providers {
			_, alias, _ := strings.Cut(ref, ".")
			ids = append(ids, c.providerBlocks(dir, c.provider(dir, ref), alias)...)
		}
	}
	return ids
}

// address reads the from or to of a moved, import or removed block.
func (b *block) address(name string) []string {
	if len(b.refs[name]) == 0 {
		return nil
	}
	return tflang.ReferenceSteps(b.refs[name][0])
}

// reach returns the starts and everything that next leads to from them.
func reach(starts []string, next func(string) []string) map[string]bool {
	seen := map[string]bool{}
	for todo := slices.Clone(starts); len(todo) > 0; todo = todo[1:] {
		if !seen[todo[0]] {
			seen[todo[0]] = true
			todo = append(todo, next(todo[0])...)
		}
	}
	return seen
}

func (c *config) requires(id string) []string { return c.needs(id, c.frozen()[id]) }

// dependants maps each id to the blocks that need it.
func (c *config) dependants() map[string][]string {
	users := map[string][]string{}
	for id := range c.index().byID {
		for _, needed := range c.requires(id) {
			users[needed] = append(users[needed], id)
		}
	}
	return users
}

// modules lists the directories of the root module and of all that it calls.
func (c *config) modules() []string {
	children := map[string][]string{}
	for child, calls := range c.index().callers {
		for _, call := range calls {
			if child != "" {
				children[call.dir()] = append(children[call.dir()], child)
			}
		}
	}
	return slices.Sorted(maps.Keys(reach([]string{c.root}, func(dir string) []string { return children[dir] })))
}
