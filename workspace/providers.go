package workspace

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// Provider is a provider that the configuration or the state needs.
type Provider struct {
	Addr        tfaddr.Provider
	LocalName   string              // in the root module; its type if the root does not use it
	Locked      *version.Version    // nil if the lock file lacks it
	Constraints version.Constraints // of all modules, written so that Check admits what init does
}

type requirement struct {
	addr tfaddr.Provider
	versionLimit
}

// readProviders takes in required_providers and the provider blocks.
func (m *module) readProviders(read *tflang.Module) (err error) {
	m.required = map[string]requirement{}
	entries := read.RequiredProviders()
	for _, name := range sortedKeys(entries) {
		entry := entries[name]
		if isDynamic(entry) && !m.tofu {
			m.dynamic = append(m.dynamic, entry)
		} else if m.required[name], err = readRequirement(entry, m.tofu); err != nil {
			return err
		}
	}
	m.configured = map[string][]versionLimit{}
	for _, provider := range read.Providers() {
		if m.configured[provider.Name], err = readLimits(provider.Blocks, "version"); err != nil {
			return err
		}
	}
	return nil
}

func readRequirement(entry tflang.RequiredProvider, tofu bool) (r requirement, err error) {
	if r.addr, err = entry.Address(tofu); err != nil {
		return r, tflang.ErrorAt(entry.Range, `provider %q has no valid source; write it like "hashicorp/aws": %w`,
			entry.Name, err)
	}
	r.at = entry.Range
	if entry.Version != nil {
		r.at = entry.Version.Range()
		r.constraints, err = readConstraints(entry.Version)
	}
	return r, err
}

// provider resolves a local name. It is zero for a name that cannot be a provider's.
func (m *module) provider(name string) tfaddr.Provider {
	if r, ok := m.required[name]; ok {
		return r.addr
	}
	addr, _ := tflang.ProviderSource(name, m.tofu)
	return addr
}

// localNames lists every provider name that m uses, the declared ones first.
func (m *module) localNames() []string {
	names := slices.Concat(sortedKeys(m.configured), slices.Collect(maps.Values(m.resources)))
	for _, args := range m.calls {
		if attr := args["providers"]; attr != nil {
			pairs, _ := hcl.ExprMap(attr.Expr)
			for _, pair := range pairs {
				names = append(names, referencedName(pair.Value))
			}
		}
	}
	slices.Sort(names)
	return append(sortedKeys(m.required), slices.Compact(names)...)
}

// referencedName returns aws for aws.west, "aws.west" and aws.region[each.key].
func referencedName(expr hcl.Expression) string {
	text, _ := expr.Value(nil)
	if s, ok := tflang.AsString(text); ok {
		name, _, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(s, "${"), "}"), ".")
		return name
	}
	if refs := expr.Variables(); len(refs) > 0 {
		return refs[0].RootName()
	}
	return ""
}

// findProviders fills in Providers, and the provider of each resource in the state.
func (s *Snapshot) findProviders(state *stateSummary, lock tflang.Locks) error {
	found := map[tfaddr.Provider]*Provider{}
	use := func(addr tfaddr.Provider, name string) *Provider {
		if found[addr] == nil {
			found[addr] = &Provider{Addr: addr, LocalName: name, Locked: lock.Version(addr)}
		}
		return found[addr]
	}
	s.configured = map[tfaddr.Provider]bool{}
	for _, m := range s.root.modules() {
		for _, name := range m.localNames() {
			addr := m.provider(name)
			localName := addr.Type
			if m == s.root.mod {
				localName = name
			}
			p := use(addr, localName)
			p.Constraints = mergeLimits(p.Constraints, m.required[name].versionLimit)
			p.Constraints = mergeLimits(p.Constraints, m.configured[name]...)
			s.configured[addr] = true
		}
	}
	s.inState = map[string]tfaddr.Provider{}
	for _, r := range state.resources {
		a, ok := parseAddress(r.Address())
		addr := s.stateProvider(r.Provider)
		if !ok || addr.IsZero() {
			return fmt.Errorf("the state is broken: resource %q has provider %q; restore it from a backup, "+
				"or pass another with --state", r.Address(), r.Provider)
		}
		use(addr, addr.Type)
		s.inState[a.String()] = addr
	}
	for addr, p := range found {
		if isPlugin(addr) {
			p.Constraints = tflang.ProviderConstraints(p.Constraints)
			s.Providers = append(s.Providers, *p)
		}
	}
	slices.SortFunc(s.Providers, func(a, b Provider) int { return strings.Compare(a.Addr.String(), b.Addr.String()) })
	return nil
}

func isPlugin(addr tfaddr.Provider) bool { return !addr.IsZero() && !addr.IsBuiltIn() }
