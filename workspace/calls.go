package workspace

import (
	"fmt"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// call is one place in the tree of modules. Several calls can share a module.
type call struct {
	config   *Config
	bounds   bounds
	parent   *call
	key      string // as in modules.json: "a.b" for module.a.module.b
	source   string
	args     hcl.Attributes
	mod      *module // nil until it has been fetched
	children map[string]*call
	scope    *scope
	total    *int // calls in the whole tree
}

func (c *Config) rootCall() *call {
	root := &call{config: c, bounds: c.bounds, mod: c.modules[c.Dir], total: new(int)}
	root.scope = newScope(root)
	return root
}

// expand reads the modules below n. fetched gives the directories of those that are
// not local, by key; a module that it lacks stays unread.
func (n *call) expand(cache map[string]*module, fetched map[string]string) error {
	if err := n.evaluateRequirements(); err != nil {
		return err
	}
	n.children = map[string]*call{}
	for _, name := range sortedKeys(n.mod.calls) {
		child := &call{
			config: n.config, bounds: n.bounds, parent: n, key: tflang.CallKey(n.key, name),
			args: n.mod.calls[name], total: n.total,
		}
		child.scope = newScope(child)
		n.children[name] = child
		*n.total++
		if *n.total > maxCalls {
			return fmt.Errorf("the configuration is over the limit of %d module calls; "+
				"point tfbisect at a smaller root module", maxCalls)
		}
		child.source, _ = tflang.AsString(n.scope.eval(child.args["source"].Expr))
		dir := fetched[child.key]
		if path, ok := tflang.LocalSource(child.source); ok {
			dir = filepath.Join(n.mod.dir, path)
		}
		if dir == "" {
			continue
		}
		if err := child.read(dir, cache); err != nil {
			return err
		}
		if err := child.expand(cache, fetched); err != nil {
			return err
		}
	}
	return nil
}

func (n *call) read(dir string, cache map[string]*module) error {
	at := n.args["source"].Range
	dir, err := realPath(dir)
	if err != nil {
		return tflang.ErrorAt(at, "cannot open module %q (%w); correct its source, or check out the missing directory", n.key,
			err)
	}
	if !n.bounds.hold(dir) {
		return tflang.ErrorAt(at, "module %q lies outside the files that came with the configuration, so it is not read",
			n.key)
	}
	for up := n.parent; up != nil; up = up.parent {
		if up.mod.dir == dir {
			return tflang.ErrorAt(at, "module %q calls itself; correct its source", n.key)
		}
	}
	if cache[dir] == nil {
		m, err := readModule(dir, n.config.opts)
		if err != nil {
			return err
		}
		cache[dir] = m
	}
	n.mod = cache[dir]
	return nil
}

// all lists n and the calls below it, parents first.
func (n *call) all() []*call {
	list := []*call{n}
	for _, name := range sortedKeys(n.children) {
		list = append(list, n.children[name].all()...)
	}
	return list
}

// modules lists each module that has been read once, the root first.
func (n *call) modules() []*module {
	var list []*module
	seen := map[*module]bool{nil: true}
	for _, c := range n.all() {
		if !seen[c.mod] {
			seen[c.mod] = true
			list = append(list, c.mod)
		}
	}
	return list
}

// unread returns a call whose module has not been fetched, or nil.
func (n *call) unread() *call {
	for _, c := range n.all() {
		if c.mod == nil {
			return c
		}
	}
	return nil
}

// isDownloaded reports whether the module came in a package that init fetched.
func (n *call) isDownloaded() bool {
	if n.parent == nil {
		return false
	}
	return !n.isLocal() && !filepath.IsAbs(n.source) || n.parent.isDownloaded()
}

// isLocal reports whether the call names its module by a path from the calling one.
func (n *call) isLocal() bool {
	_, ok := tflang.LocalSource(n.source)
	return ok
}
