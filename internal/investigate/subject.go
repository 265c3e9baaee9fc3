package investigate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func (s *session) nameOf(product tfaddr.Provider) string {
	switch {
	case product != release.Terraform:
		return product.ForDisplay()
	case s.cli.tofu:
		return "OpenTofu"
	}
	return "Terraform"
}

// subjectOf decides whose releases to search for a failure.
func (s *session) subjectOf(res *result, f *failure.Failure) (tfaddr.Provider, error) {
	switch {
	case s.Provider != "" || s.Core:
		return res.target.product, nil
	case f.Core:
		return release.Terraform, nil
	}
	if p, ok := s.crashedProvider(f); ok {
		return p, nil
	}
	if owners := s.owners(f.Addresses); len(owners) == 1 {
		return owners[0], nil
	}
	if res.target.version != nil && res.target.product != release.Terraform {
		return res.target.product, nil
	}
	if f.Kind == failure.Error && len(f.Addresses) == 0 || len(s.pins) == 0 {
		return tfaddr.Provider{}, fmt.Errorf("the %s fails, but in no provider's resource, so this is probably not a provider's fault:\n\n%s\n\n"+
			"Mend that, or search all the same with --provider NAME or --core", s.command(), f.Message)
	}
	var names []string
	for _, p := range s.pins {
		names = append(names, p.Addr.ForDisplay())
	}
	return tfaddr.Provider{}, fmt.Errorf("the failure does not point to one provider:\n\n%s\n\nChoose one with --provider (%s), or give --core",
		f.Message, listOrNone(names))
}

func (s *session) owners(addresses []string) (owners []tfaddr.Provider) {
	for _, address := range addresses {
		if p, ok := s.snapshot.ProviderOf(address); ok && !slices.Contains(owners, p) {
			owners = append(owners, p)
		}
	}
	return owners
}

var providerType = regexp.MustCompile(`terraform-provider-([a-z0-9-]+)`)

// crashedProvider finds the provider that a crash's plugin or frames name.
func (s *session) crashedProvider(f *failure.Failure) (tfaddr.Provider, bool) {
	m := providerType.FindStringSubmatch(strings.ToLower(f.Plugin + " " + strings.Join(f.Frames, " ")))
	if m == nil {
		return tfaddr.Provider{}, false
	}
	for _, fits := range []func(tfaddr.Provider) bool{
		func(p tfaddr.Provider) bool { return p.Type == m[1] },
		func(p tfaddr.Provider) bool { return p.Type == m[1] && slices.Contains(s.owners(f.Addresses), p) },
		func(p tfaddr.Provider) bool { return siblings(p.Type, m[1]) },
	} {
		if found := slices.DeleteFunc(slices.Clone(s.pins), func(p pin) bool { return !fits(p.Addr) }); len(found) == 1 {
			return found[0].Addr, true
		}
	}
	return tfaddr.Provider{}, false
}
