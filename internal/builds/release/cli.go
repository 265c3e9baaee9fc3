package release

import (
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// These stand for a CLI wherever a provider is asked for. The zero address stands for the one that
// Options.CLI is the configuration of.
var (
	Terraform = tfaddr.Provider{Type: "terraform"}
	OpenTofu  = tfaddr.Provider{Type: "tofu"}
)

func isCLI(p tfaddr.Provider) bool { return p == Terraform || p == OpenTofu }

// meant replaces the zero address by the CLI in use.
func (c *Catalog) meant(p tfaddr.Provider) tfaddr.Provider {
	switch {
	case !p.IsZero():
		return p
	case c.opts.CLI.Tofu:
		return OpenTofu
	}
	return Terraform
}
