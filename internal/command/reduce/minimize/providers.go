package minimize

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/internal/util/orderedjson"
)

const builtin = "terraform.io/builtin/terraform"

// provider gives the full address behind a module's local name, or behind NAME.ALIAS.
func (o *origin) provider(dir, ref string) string {
	name, _, _ := strings.Cut(ref, ".")
	return o.full(cmp.Or(o.requirements[dir][name].source, name))
}

// full gives the address that a source or a bare name stands for. One that Terraform would refuse stays as it is.
func (o *origin) full(source string) string {
	addr, err := tflang.ProviderSource(source, o.in.Tofu)
	if err != nil {
		return source
	}
	return addr.String()
}

// short leaves out of an address the host that goes without saying.
func (o *origin) short(address string) string {
	host := tflang.TerraformHost
	if o.in.Tofu {
		host = tflang.TofuHost
	}
	return strings.TrimPrefix(address, host.String()+"/")
}

var (
	providerRef      = lazyregexp.New(`^[\pL\d_-]+(\.[\pL\d_-]+)?`)
	providerFunction = lazyregexp.New(`provider::([\pL\d_-]+)::`)
)

// providerRefs lists the provider configurations that a block runs with, as NAME or NAME.ALIAS.
func (b *block) providerRefs() (refs []string) {
	use := func(resourceType string, attrs hcl.Attributes) {
		name := tflang.ImpliedProvider(resourceType)
		if a := attrs["provider"]; a != nil {
			name = providerRef.FindString(b.source(a.Expr))
		}
		if name != "" {
			refs = append(refs, name)
		}
	}
	switch {
	case b.isResource():
		use(b.labels[0], b.attrs)
	case b.kind == "import":
		use("", b.attrs)
	case b.kind == "module" && b.syntax == nil:
		// Entries are not taken out of JSON, so all of them count as used.
		for _, pair := range b.passed() {
			refs = append(refs, providerRef.FindString(b.source(pair.Value)))
		}
	case b.kind == "check" && b.syntax == nil:
		eachJSONBlock("data", nil, orderedjson.Members(b.src).Get("data"), func(labels []string, body orderedjson.Object) {
			if data, err := parseJSONBlock(b.file, "data", labels, body.Bytes(), 0); err == nil {
				refs = append(refs, data.providerRefs()...)
			}
		})
	case b.kind == "check":
		for _, nested := range b.syntax.Body.Blocks {
			if nested.Type == "data" && len(nested.Labels) > 0 {
				attrs, _ := nested.Body.JustAttributes()
				use(nested.Labels[0], attrs)
			}
		}
	}
	for _, m := range providerFunction.FindAllSubmatch(b.src, -1) {
		refs = append(refs, string(m[1]))
	}
	return refs
}

// passed returns the entries of a module call's providers argument.
func (b *block) passed() []hcl.KeyValuePair {
	if b.kind != "module" || b.attrs["providers"] == nil {
		return nil
	}
	pairs, _ := hcl.ExprMap(b.attrs["providers"].Expr)
	return pairs
}

// providerBlocks finds the blocks that may configure a provider for a module:
// its own and, for a default configuration, those it may inherit.
func (c *config) providerBlocks(dir, address, alias string) (ids []string) {
	dirs := []string{dir}
	if alias == "" {
		dirs = slices.Collect(maps.Keys(reach(dirs, func(dir string) (parents []string) {
			for _, call := range c.index().callers[dir] {
				parents = append(parents, call.dir())
			}
			return parents
		})))
	}
	for _, b := range c.index().providers {
		if slices.Contains(dirs, b.dir()) && b.text("alias") == alias && c.provider(b.dir(), b.name()) == address {
			ids = append(ids, b.id)
		}
	}
	return ids
}

func (c *config) usedProviders() map[string]bool {
	used := map[string]bool{}
	for _, b := range c.blocks {
		for _, ref := range b.providerRefs() {
			used[c.provider(b.dir(), ref)] = true
		}
	}
	for _, e := range c.state {
		if e.provider != "" {
			used[e.provider] = true
		}
	}
	return used
}

func (c *config) mentionedProviders() []string {
	all := c.usedProviders()
	for _, b := range c.index().providers {
		all[c.provider(b.dir(), b.name())] = true
	}
	for dir, entries := range c.requirements {
		for name := range entries {
			all[c.provider(dir, name)] = true
		}
	}
	return slices.Sorted(maps.Keys(all))
}

func (o *origin) isSubject(address string) bool {
	return !o.in.Subject.IsZero() && o.in.Subject.String() == address
}
