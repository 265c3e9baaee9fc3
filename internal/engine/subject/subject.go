// Package subject knows what can vary between trials, a provider, a module or the CLI: which build the user
// has, which of them a failure points at, its history of releases, and which of those to pin.
package subject

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/module"
	"github.com/tfbisect/tfbisect/internal/builds/release"
	"github.com/tfbisect/tfbisect/internal/trial"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/workspace"
)

// A Catalog knows the releases. It is a release.Catalog in production.
type Catalog interface {
	List(ctx context.Context, p tfaddr.Provider) ([]release.Release, error)
	Ready(p tfaddr.Provider, v *version.Version) bool
	Mirrored(p tfaddr.Provider) bool
	Repository(p tfaddr.Provider) string
}

// A Subject is a provider, a module or the CLI, as the user's own run would have it.
type Subject struct {
	Product trial.Product
	// Name is for people, as in hashicorp/aws, and ID for reports, as in registry.terraform.io/hashicorp/aws.
	Name, ID  string
	LocalName string
	// Pinned is the release in use. It is nil if none meets Constraints.
	Pinned      *version.Version
	Constraints version.Constraints
	// StandIns are set if Pinned has been withdrawn. They are the releases on each side of it, the nearer first.
	StandIns []*version.Version
	// Override is the executable that the user's dev_overrides put in its place.
	Override string

	catalog Catalog
	// call is where a module is called.
	call module.Call
}

// CLI describes the Terraform or OpenTofu in use.
func CLI(v *version.Version, tofu bool, catalog Catalog) Subject {
	s := Subject{Product: trial.CLI, Name: "Terraform", ID: "terraform", Pinned: v, catalog: catalog}
	if tofu {
		s.Name = "OpenTofu"
		s.ID = "opentofu"
	}
	return s
}

// Provider describes a provider at its locked version, else at the newest that the constraints allow.
func Provider(ctx context.Context, p workspace.Provider, override string, catalog Catalog) (Subject, error) {
	s := Subject{
		Product: trial.Product{Provider: p.Addr}, Name: p.Addr.ForDisplay(), ID: p.Addr.String(),
		LocalName: p.LocalName, Pinned: p.Locked, Constraints: p.Constraints, Override: override, catalog: catalog,
	}
	if s.Pinned != nil {
		return s, nil
	}
	var err error
	s.Pinned, err = s.Newest(ctx, func(v *version.Version) bool {
		// Terraform takes a prerelease only where a constraint names it.
		return p.Constraints.Check(v) && (v.Prerelease() == "" || strings.Contains(p.Constraints.String(), v.String()))
	})
	if override != "" {
		return s, nil // a provider under development may have no release at all
	}
	return s, err
}

// Module describes a downloaded module at the version in use.
func Module(call module.Call, inUse *version.Version, catalog Catalog) Subject {
	return Subject{
		Product: trial.Product{Module: call.Address}, Name: call.Address, ID: call.Address,
		Pinned: inUse, catalog: catalog, call: call,
	}
}

// Tag returns the git tag of a module's version, or "" if the subject is not chosen by one.
func (s Subject) Tag(v *version.Version) string { return s.call.Tag(v) }

// Call returns where a module is called.
func (s Subject) Call() module.Call { return s.call }

// Flag returns the arguments of run that choose the subject.
func (s Subject) Flag() string {
	switch {
	case s.IsCLI():
		return "--core"
	case s.IsModule():
		return "--module " + s.Name
	}
	return "--provider " + s.Name
}

// Exactly returns the constraint that admits one version.
func Exactly(v *version.Version) version.Constraints {
	return version.MustConstraints(version.NewConstraint(v.String()))
}

// IsModule reports whether the subject is a module.
func (s Subject) IsModule() bool { return s.Product.Kind() == trial.ModuleProduct }

// IsCLI reports whether the subject is Terraform or OpenTofu itself.
func (s Subject) IsCLI() bool { return s.Product.Kind() == trial.CLIProduct }

// At returns the build of a release.
func (s Subject) At(v *version.Version) trial.Build {
	return trial.Build{Product: s.Product, Version: v, Pinned: s.Pinned}
}

// Local returns a build that is no release, such as a commit's.
func (s Subject) Local(name, executable string) trial.Build {
	return trial.Build{Product: s.Product, Pinned: s.Pinned, Path: executable, Name: name}
}

// Own returns the build that the user's own run takes.
func (s Subject) Own() trial.Build {
	if s.Override != "" {
		return s.Local("dev_overrides", s.Override)
	}
	return s.At(s.Release())
}

// Unpinnable returns an error if no release meets the subject's constraints.
func (s Subject) Unpinnable() error {
	if s.Pinned != nil {
		return nil
	}
	return fmt.Errorf("no release of %s for this platform meets the constraints %q: "+
		"correct them, or give `tfbisect run` a release with --provider and --bad", s.Name, s.Constraints)
}

// Newest returns the newest usable release that fits, or nil.
func (s Subject) Newest(ctx context.Context, fits func(*version.Version) bool) (*version.Version, error) {
	releases, err := s.catalog.List(ctx, s.Product.Provider)
	return release.Newest(releases, fits), err
}

// MustHave returns an error, which names the nearest releases, unless v can be had.
func (s Subject) MustHave(ctx context.Context, v *version.Version) error {
	if !s.Product.IsProvider() && v.Equal(s.Pinned) || s.catalog.Ready(s.Product.Provider, v) {
		return nil
	}
	releases, err := s.catalog.List(ctx, s.Product.Provider)
	if err != nil {
		return err
	}
	i, found := indexOf(releases, v)
	if found {
		return nil
	}
	var near []string
	for _, r := range releases[max(0, i-2):min(len(releases), i+2)] {
		near = append(near, r.Version.String())
	}
	return fmt.Errorf("%s has no release %s: the nearest are %s", s.Name, v, words.List(near))
}

// Repository returns the web address of the subject's source code, or "" if it is not known.
func (s Subject) Repository() string {
	return s.catalog.Repository(s.Product.Provider)
}

func indexOf(releases []release.Release, v *version.Version) (int, bool) {
	return slices.BinarySearchFunc(releases, v, func(r release.Release, v *version.Version) int {
		return release.Compare(r.Version, v)
	})
}
