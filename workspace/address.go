package workspace

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// address is a resource's or a provider block's address without instance keys.
type address struct {
	modules []string
	local   string // [mode.]type.name, or provider.NAME
	source  string // of provider["source"]
}

func parseAddress(text string) (address, bool) {
	if config, ok := tflang.ParseProviderConfig(text); ok {
		return address{source: config.Source}, true
	}
	var a address
	steps := tflang.AddressSteps(text)
	for len(steps) > 2 && steps[0] == "module" {
		a.modules = append(a.modules, steps[1])
		steps = steps[2:]
	}
	if len(steps) == 0 || steps[0] == "module" || len(steps) < tflang.NameLength(steps[0]) {
		return a, false
	}
	a.local = strings.Join(steps[:tflang.NameLength(steps[0])], ".")
	return a, true
}

func (a address) String() string { return strings.Join(a.modules, ".") + " " + a.local }

// ProviderOf finds the provider of a resource instance, or of a provider block
// written as provider.NAME or provider["source"]. The module path may be left
// out if all matches agree. It is false for Terraform's built-in provider.
func (s *Snapshot) ProviderOf(text string) (tfaddr.Provider, bool) {
	var addr tfaddr.Provider
	switch a, ok := parseAddress(text); {
	case !ok:
	case a.source != "":
		addr = s.stateProvider(text)
	default:
		addr = s.providerAt(a)
		if addr.IsZero() && len(a.modules) == 0 {
			addr = s.providerAnywhere(a.local)
		}
	}
	if !isPlugin(addr) {
		return tfaddr.Provider{}, false
	}
	return addr, true
}

// Qualify returns address with its module path, which Terraform leaves out of some errors. file is the one that
// Terraform named in a sandbox, or empty. There are several results if several calls fit. The only result is address
// itself if it has a module path, is the root module's, or is not known.
func (s *Snapshot) Qualify(address, file string) []string {
	a, ok := parseAddress(address)
	inRoot := !s.providerAt(a).IsZero()
	if !ok || a.local == "" || len(a.modules) > 0 || file == "" && inRoot {
		return []string{address}
	}
	var found []string
	for _, n := range s.root.all() {
		if !n.mod.providerOf(a.local).IsZero() && (file == "" || s.holdsFile(n.mod, file)) {
			found = append(found, tflang.InModule(tflang.CallAddress(n.key), address))
		}
	}
	if len(found) == 0 {
		return []string{address}
	}
	return found
}

// holdsFile reports whether file, as Terraform names it in a sandbox, is in m's directory.
func (s *Snapshot) holdsFile(m *module, file string) bool {
	dir, err := filepath.Rel(filepath.Join(s.top, s.layout.dir), placeBelow(s.top, m.dir))
	return err == nil && filepath.ToSlash(dir) == path.Dir(strings.ReplaceAll(file, `\`, "/"))
}

// Addresses lists the resources of the configuration and the state, without
// instance keys, as -target takes them.
func (s *Snapshot) Addresses() []string {
	found := map[string]bool{}
	add := func(moduleKey, local string) { found[tflang.InModule(tflang.CallAddress(moduleKey), local)] = true }
	for _, n := range s.root.all() {
		for local := range n.mod.resources {
			add(n.key, local)
		}
	}
	for key := range s.inState {
		moduleKey, local, _ := strings.Cut(key, " ")
		add(moduleKey, local)
	}
	return sortedKeys(found)
}

// Types lists the types of the resources in Addresses.
func (s *Snapshot) Types() []string {
	types := map[string]bool{}
	for _, address := range s.Addresses() {
		steps := strings.Split(address, ".")
		types[steps[len(steps)-2]] = true
	}
	return sortedKeys(types)
}

// Declares reports whether the configuration has the block of a resource instance.
func (s *Snapshot) Declares(text string) bool {
	a, ok := parseAddress(text)
	return ok && !s.declaredProvider(a).IsZero()
}

func (s *Snapshot) providerAt(a address) tfaddr.Provider {
	return cmp.Or(s.declaredProvider(a), s.inState[a.String()])
}

func (s *Snapshot) declaredProvider(a address) tfaddr.Provider {
	n := s.root
	for _, name := range a.modules {
		n = n.children[name]
		if n == nil {
			return tfaddr.Provider{}
		}
	}
	return n.mod.providerOf(a.local)
}

func (s *Snapshot) providerAnywhere(local string) tfaddr.Provider {
	found := map[tfaddr.Provider]bool{}
	for _, m := range s.root.modules() {
		found[m.providerOf(local)] = true
	}
	for key, addr := range s.inState {
		if strings.HasSuffix(key, " "+local) {
			found[addr] = true
		}
	}
	delete(found, tfaddr.Provider{})
	for addr := range found {
		if len(found) == 1 {
			return addr
		}
	}
	return tfaddr.Provider{}
}

func (m *module) providerOf(local string) tfaddr.Provider {
	if name, ok := m.resources[local]; ok {
		return m.provider(name)
	}
	if name, ok := strings.CutPrefix(local, "provider."); ok && slices.Contains(m.localNames(), name) {
		return m.provider(name)
	}
	return tfaddr.Provider{}
}

// stateProvider resolves a provider address as a state writes it.
func (s *Snapshot) stateProvider(text string) tfaddr.Provider {
	a, ok := parseAddress(text)
	if name, legacy := strings.CutPrefix(a.local, "provider."); ok && legacy {
		return s.root.mod.provider(name)
	}
	tofu := s.root.mod.tofu
	addr, _ := tflang.ProviderSource(a.source, tofu)
	// OpenTofu moves a state's providers to its own registry, unless the
	// configuration spells out Terraform's.
	if tofu && addr.Hostname == tflang.TerraformHost && !s.configured[addr] {
		addr.Hostname = tflang.TofuHost
	}
	return addr
}
