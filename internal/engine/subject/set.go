package subject

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/runner/failure"
	"github.com/tfbisect/tfbisect/workspace"
)

// A Config says how a configuration uses its providers. It is a workspace.Snapshot in production.
type Config interface {
	ProviderOf(address string) (tfaddr.Provider, bool)
	Requirements(p tfaddr.Provider) []workspace.Requirement
}

// A Set is all the subjects of one configuration.
type Set struct {
	CLI       Subject
	Providers []Subject
	// Modules are those that may vary. The rest stay as the configuration has them.
	Modules []Subject
	Config  Config
}

func (set Set) all() []Subject { return slices.Concat([]Subject{set.CLI}, set.Providers, set.Modules) }

// Of returns the subject that is a product. For no product, that is the zero Subject.
func (set Set) Of(product trial.Product) Subject {
	s, _ := set.first(func(s Subject) bool { return s.Product == product })
	return s
}

// Named returns the subject whose product has an address. The CLI's is "".
func (set Set) Named(address string) (_ Subject, found bool) {
	return set.first(func(s Subject) bool { return s.Product.String() == address })
}

func (set Set) first(fits func(Subject) bool) (_ Subject, found bool) {
	for _, s := range set.all() {
		if fits(s) {
			return s, true
		}
	}
	return Subject{}, false
}

// Requirements returns the places that constrain a subject's version.
func (set Set) Requirements(s Subject) []workspace.Requirement {
	if s.IsModule() {
		return []workspace.Requirement{{File: s.call.File, Line: s.call.Line, Constraints: Exactly(s.Pinned)}}
	}
	return set.Config.Requirements(s.Product.Provider)
}

// Holding returns the modules that hold one of a failure's resources.
func (set Set) Holding(f failure.Failure) []Subject {
	return slices.DeleteFunc(slices.Clone(set.Modules), func(s Subject) bool {
		return !slices.ContainsFunc(f.Addresses, func(address string) bool {
			return strings.HasPrefix(failure.WithoutKeys(address), s.ID+".")
		})
	})
}

// Builds returns those of the user's own run, but for the ones given.
func (set Set) Builds(instead ...trial.Build) (trial.Builds, error) {
	var builds trial.Builds
	for _, s := range set.all() {
		builds = append(builds, s.Own())
	}
	for _, build := range instead {
		builds = builds.With(build)
	}
	for _, build := range builds {
		if build.Version == nil && build.Path == "" {
			return nil, set.Of(build.Product).Unpinnable()
		}
	}
	return builds, nil
}

// Names lists the providers, for a message.
func (set Set) Names() string {
	var names []string
	for _, s := range set.Providers {
		names = append(names, s.Name)
	}
	return words.List(names)
}

// Only returns the provider that fits, if exactly one does.
func (set Set) Only(fits func(Subject) bool) (Subject, bool) {
	found := slices.DeleteFunc(slices.Clone(set.Providers), func(s Subject) bool { return !fits(s) })
	if len(found) != 1 {
		return Subject{}, false
	}
	return found[0], true
}

// Having returns the one provider that has a release. Its error completes a sentence about that release.
func (set Set) Having(ctx context.Context, v *version.Version) (Subject, error) {
	var having []Subject
	var reasons []string
	for _, s := range set.Providers {
		if s.Withdrawn() && v.Equal(s.Pinned) {
			having = append(having, s)
		} else if err := s.MustHave(ctx, v); err != nil {
			reasons = append(reasons, err.Error())
		} else {
			having = append(having, s)
		}
	}
	switch len(having) {
	case 0:
		return Subject{}, fmt.Errorf("was found for none of this configuration's providers:\n\n%s",
			strings.Join(reasons, "\n"))
	case 1:
		return having[0], nil
	}
	return Subject{},
		fmt.Errorf("is a release of several providers: add --provider (%s)", Set{Providers: having}.Names())
}

// Find resolves --provider: a local name, a type or an address.
func (set Set) Find(name string) (Subject, error) {
	if i := slices.IndexFunc(set.Providers, func(s Subject) bool { return s.LocalName == name }); i >= 0 {
		return set.Providers[i], nil
	}
	suffix := "/" + strings.ToLower(name)
	if s, found := set.Only(func(s Subject) bool { return strings.HasSuffix("/"+s.ID, suffix) }); found {
		return s, nil
	}
	return Subject{}, fmt.Errorf(
		"--provider %q does not name exactly one provider of this configuration, which uses: %s", name, set.Names())
}

// PointedAt returns the subjects that a failure names: the program that crashed, else the
// providers of its resources, else those whose address is in its message.
func (set Set) PointedAt(f failure.Failure) []Subject {
	if f.Core {
		return []Subject{set.CLI}
	}
	if s, found := set.Crashed(f); found {
		return []Subject{s}
	}
	return slices.DeleteFunc(slices.Clone(set.Providers), func(s Subject) bool {
		if len(f.Addresses) > 0 {
			return !set.owns(s, f.Addresses)
		}
		return !regexp.MustCompile(regexp.QuoteMeta(s.ID) + `([^\w-]|$)`).MatchString(f.Message)
	})
}

func (set Set) owns(s Subject, addresses []string) bool {
	return slices.ContainsFunc(addresses, func(address string) bool {
		owner, known := set.Config.ProviderOf(address)
		return known && owner == s.Product.Provider
	})
}

var executableName = lazyregexp.New(`terraform-provider-([a-z0-9-]+)`)

// TypeIn returns the provider type that text names as terraform-provider-TYPE, or "".
func TypeIn(text string) string {
	if m := executableName.FindStringSubmatch(strings.ToLower(text)); m != nil {
		return m[1]
	}
	return ""
}

// Crashed returns the provider that a crash's plugin or frames name.
func (set Set) Crashed(f failure.Failure) (Subject, bool) {
	named := TypeIn(f.Plugin + " " + strings.Join(f.Frames, " "))
	for _, fits := range []func(Subject) bool{
		func(s Subject) bool { return s.Product.Provider.Type == named },
		func(s Subject) bool { return s.Product.Provider.Type == named && set.owns(s, f.Addresses) },
		func(s Subject) bool { return siblings(s.Product.Provider.Type, named) },
	} {
		if s, found := set.Only(fits); found {
			return s, true
		}
	}
	return Subject{}, false
}

// siblings reports whether one provider type is a variant of the other, as x-beta is of x.
func siblings(a, b string) bool { return strings.HasPrefix(a, b+"-") || strings.HasPrefix(b, a+"-") }

// NamedIn returns the subject's release that pasted text names, or nil.
func (s Subject) NamedIn(text string) *version.Version {
	named := failure.Releases(text)
	found := named[s.Product.Provider.Type]
	if s.IsCLI() {
		found = named[s.Name]
	}
	for name, v := range named {
		if found == "" && siblings(name, s.Product.Provider.Type) {
			found = v
		}
	}
	v, _ := version.NewSemver(found) // nil if there is none
	return v
}
