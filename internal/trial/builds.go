package trial

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// A Product is what has versions: a provider, a downloaded module, or CLI. The zero value is none of them.
type Product struct {
	Provider tfaddr.Provider
	Module   string // the call's address, as in module.vpc
	cli      bool
}

// CLI is Terraform or OpenTofu itself.
var CLI = Product{cli: true}

// A ProductKind says what a product is.
type ProductKind int

// The kinds of product.
const (
	NoProduct ProductKind = iota
	CLIProduct
	ProviderProduct
	ModuleProduct
)

// Kind follows from the field that is set, so that it cannot disagree with that.
func (p Product) Kind() ProductKind {
	switch {
	case p.cli:
		return CLIProduct
	case !p.Provider.IsZero():
		return ProviderProduct
	case p.Module != "":
		return ModuleProduct
	}
	return NoProduct
}

// IsProvider reports whether the product is a provider.
func (p Product) IsProvider() bool { return p.Kind() == ProviderProduct }

// String is the product's address, which the CLI lacks.
func (p Product) String() string {
	if p.IsProvider() {
		return p.Provider.String()
	}
	return p.Module
}

// A Build is one version of a product.
type Build struct {
	Product Product
	Version *version.Version // nil for a local build
	// Pinned is the release that the configuration would install in its place, if there is one.
	Pinned *version.Version
	// Path and Name are set for a local build, which is no release.
	Path string
	Name string
}

func (b Build) String() string {
	if b.Version != nil {
		return b.Version.String()
	}
	return b.Name
}

// Builds are those of one run: the CLI's, each provider's, and those of the modules that may vary.
type Builds []Build

// Of returns the build of a product, or the zero Build.
func (all Builds) Of(product Product) Build {
	if i := slices.IndexFunc(all, func(b Build) bool { return b.Product == product }); i >= 0 {
		return all[i]
	}
	return Build{}
}

// With returns a copy in which a build takes the place of its product's.
func (all Builds) With(build Build) Builds {
	changed := slices.Clone(all)
	for i, b := range changed {
		if b.Product == build.Product {
			changed[i] = build
		}
	}
	return changed
}

// Key is equal for two sets of one configuration's builds exactly if they are the same.
func (all Builds) Key() string {
	var parts []string
	for _, b := range all {
		parts = append(parts, cmp.Or(b.Product.Provider.Type, b.Product.Module, "cli")+" "+b.String())
	}
	return strings.Join(parts, ", ")
}

// Pinned returns the version under which `terraform init` must find each provider's build.
func (all Builds) Pinned() map[tfaddr.Provider]*version.Version {
	pinned := map[tfaddr.Provider]*version.Version{}
	for _, b := range all {
		if b.Product.IsProvider() && b.Pinned != nil {
			pinned[b.Product.Provider] = b.Pinned
		}
	}
	return pinned
}
