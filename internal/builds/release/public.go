package release

import (
	"slices"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// FromPublicRegistry reports whether a provider's releases are taken from a public registry itself. It is false
// if a mirror or another host stands in for that, whose user may not want, or be able, to reach the internet.
func (c *Catalog) FromPublicRegistry(p tfaddr.Provider) bool {
	if !tflang.IsPublic(p) || c.opts.ReleasesURL != "" || c.opts.CLI.Services(p.Hostname) != nil {
		return false
	}
	sources, _ := c.product(p).sources() // there are none if there is an error
	return slices.ContainsFunc(sources, func(s source) bool { return !isMirror(s) })
}
