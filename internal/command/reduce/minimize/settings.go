package minimize

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// A requirement is an entry of required_providers.
type requirement struct {
	source, version string
	aliases         []string
}

// withoutSettings returns a terraform block without the backend, and without the required versions and providers,
// which are written anew for each candidate.
func withoutSettings(b *block) *block {
	taken := []string{"required_providers", "required_version", "backend", "cloud"}
	if b.syntax == nil {
		for _, name := range taken {
			b = b.unset(name)
		}
		return b
	}
	return b.unset("required_version").edit(func(body *hclwrite.Body) {
		for _, nested := range body.Blocks() {
			if slices.Contains(taken, nested.Type()) {
				body.RemoveBlock(nested)
			}
		}
	})
}

func requirementsOf(m *tflang.Module) map[string]requirement {
	requirements := map[string]requirement{}
	for name, entry := range m.RequiredProviders() {
		r := requirement{source: tflang.LiteralText(entry.Source), version: tflang.LiteralText(entry.Version)}
		for _, alias := range entry.Aliases {
			r.aliases = append(r.aliases, strings.Trim(string(alias.Range().SliceBytes(entry.File.Bytes)), `"`))
		}
		requirements[name] = r
	}
	return requirements
}

func (o *origin) pin(address string) string {
	p, err := tfaddr.ParseProviderSource(address)
	if err != nil || address == builtin {
		return ""
	}
	return o.in.Pins[p]
}

// settings writes a module's terraform block. The root module pins every provider, so no other module may.
func (c *config) settings(dir string) []byte {
	entries := map[string]requirement{}
	declared := map[string]bool{}
	for name, r := range c.requirements[dir] {
		if address := c.provider(dir, name); slices.Contains(c.providers, address) &&
			(dir == c.root || c.mustDeclare(dir, name)) {
			entries[name] = r
			declared[address] = true
		}
	}
	for _, address := range c.providers {
		if dir != c.root || declared[address] || c.pin(address) == "" {
			continue
		}
		// The provider's own name is free only if the module does not mean another provider by it.
		name := address[strings.LastIndex(address, "/")+1:]
		for entries[name].source != "" ||
			c.provider(dir, name) != address && slices.Contains(c.providers, c.provider(dir, name)) {
			name += "-pinned"
		}
		entries[name] = requirement{source: c.short(address)}
	}
	var list, out string
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		r := entries[name]
		source := cmp.Or(r.source, c.short(c.provider(dir, name)))
		fields := []string{"source = " + quote(source)}
		if pin := c.pin(c.full(source)); pin != "" && dir == c.root {
			fields = append(fields, "version = "+quote(pin))
		} else if pin == "" && r.version != "" {
			fields = append(fields, "version = "+quote(r.version))
		}
		if len(r.aliases) > 0 {
			fields = append(fields, "configuration_aliases = ["+strings.Join(r.aliases, ", ")+"]")
		}
		if hclsyntax.ValidIdentifier(name) {
			list += fmt.Sprintf("%s = { %s }\n", name, strings.Join(fields, ", "))
		}
	}
	if dir == c.root && c.in.CoreVersion != "" {
		// Terraform refuses a prerelease here, and compares without its own suffix.
		release, _, _ := strings.Cut(c.in.CoreVersion, "-")
		out = "required_version = " + quote(release) + "\n"
	}
	if list != "" {
		out += "required_providers {\n" + list + "}\n"
	}
	if out == "" {
		return nil
	}
	return tidy([]byte("terraform {\n" + out + "}"))
}

// mustDeclare says whether a child module's requirement does more than pin a version.
func (c *config) mustDeclare(dir, name string) bool {
	address := c.provider(dir, name)
	return address != c.full(name) || c.pin(address) == "" || len(c.requirements[dir][name].aliases) > 0 ||
		slices.ContainsFunc(c.index().callers[dir], func(call *block) bool { return len(call.passed()) > 0 }) ||
		slices.ContainsFunc(c.blocks, func(b *block) bool { return b.dir() == dir && providerFunction.Match(b.src) })
}
