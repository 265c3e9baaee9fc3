package investigate

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/release"
	"github.com/tfbisect/tfbisect/runner/failure"
)

func (s *session) nameOf(product tfaddr.Provider) string {
	switch {
	case product != release.Terraform:
		return product.ForDisplay()
	case s.cli.Tofu:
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

// presumedSubject is the subject, where the flags or the configuration leave no doubt.
func (s *session) presumedSubject(ctx context.Context) (p tfaddr.Provider, known bool, err error) {
	switch {
	case s.Provider != "":
		p, err = s.findProvider(s.Provider)
		return p, true, err
	case s.Core && s.cli.Tofu:
		return p, false, errors.New("OpenTofu's releases cannot be searched yet: run --core with Terraform")
	case s.Core || len(s.pins) == 0 || s.like != nil && s.like.Core:
		return release.Terraform, true, nil
	case len(s.pins) == 1 && (s.pins[0].version != nil || s.pins[0].local == "" || s.bad != nil):
		return s.pins[0].Addr, true, nil
	case s.like != nil:
		if p, known = s.crashedProvider(s.like); known {
			return p, true, nil
		}
	}
	if s.bad == nil {
		return p, false, nil
	}
	having := slices.DeleteFunc(slices.Clone(s.pins), func(p pin) bool { return s.mustExist(ctx, p.Addr, s.bad) != nil })
	if len(having) != 1 {
		return p, false, fmt.Errorf("--bad %s does not single out one of this configuration's providers: add --provider, or --core", s.bad)
	}
	return having[0].Addr, true, nil
}

// pastedRelease is the subject's release that the text of --like names, if there is one.
func (s *session) pastedRelease(ctx context.Context, product tfaddr.Provider) *version.Version {
	named := failure.Releases(s.Like)
	text := named["Terraform"]
	if product != release.Terraform {
		text = named[product.Type]
		for name, v := range named {
			if text == "" && siblings(name, product.Type) {
				text = v
			}
		}
	}
	v, err := version.NewSemver(text)
	if err != nil {
		return nil
	}
	if s.mustExist(ctx, product, v) != nil {
		s.note("The pasted text names release %s, which cannot be had, so the configuration's own was used.", v)
		return nil
	}
	return v
}

// siblings reports whether one provider type is a variant of the other, as x-beta is of x.
func siblings(a, b string) bool { return strings.HasPrefix(a, b+"-") || strings.HasPrefix(b, a+"-") }

// findProvider resolves a local name, a type or an address.
func (s *session) findProvider(name string) (tfaddr.Provider, error) {
	var all []string
	var found []tfaddr.Provider
	wanted := "/" + strings.ToLower(name)
	for _, p := range s.pins {
		all = append(all, p.Addr.ForDisplay())
		if p.LocalName == name {
			return p.Addr, nil
		}
		if strings.HasSuffix("/"+p.Addr.String(), wanted) {
			found = append(found, p.Addr)
		}
	}
	if len(found) != 1 {
		return tfaddr.Provider{}, fmt.Errorf("--provider %q does not name exactly one provider of this configuration, which uses: %s", name, listOrNone(all))
	}
	return found[0], nil
}
