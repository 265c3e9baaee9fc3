package trial

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// CLI stands for Terraform or OpenTofu itself wherever a provider's address is expected.
var CLI tfaddr.Provider

// A Build is one executable of a provider or of the CLI.
type Build struct {
	Product tfaddr.Provider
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

// Builds are the executables of one run: the CLI's and each provider's.
type Builds []Build

// Of returns the build of a product, or the zero Build.
func (all Builds) Of(product tfaddr.Provider) Build {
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
		parts = append(parts, cmp.Or(b.Product.Type, "cli")+" "+b.String())
	}
	return strings.Join(parts, ", ")
}

// Pinned returns the version under which `terraform init` must find each provider's build.
func (all Builds) Pinned() map[tfaddr.Provider]*version.Version {
	pinned := map[tfaddr.Provider]*version.Version{}
	for _, b := range all {
		if b.Product != CLI && b.Pinned != nil {
			pinned[b.Product] = b.Pinned
		}
	}
	return pinned
}
