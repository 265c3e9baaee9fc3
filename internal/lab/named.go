package lab

import (
	"fmt"
	"strings"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/workspace"
)

// isNamed reports whether a name from the command line is a provider's address, or the end of it.
func isNamed(p tfaddr.Provider, name string) bool {
	return strings.HasSuffix("/"+p.String(), "/"+strings.ToLower(name))
}

// vouchedFor finds the providers that --allow-reads names.
func vouchedFor(names []string, providers []workspace.Provider) (vouched []tfaddr.Provider, err error) {
	for _, name := range names {
		var all []string
		found := 0
		for _, p := range providers {
			if all = append(all, p.Addr.ForDisplay()); p.LocalName == name || isNamed(p.Addr, name) {
				vouched, found = append(vouched, p.Addr), found+1
			}
		}
		if found != 1 {
			return nil, fmt.Errorf("--allow-reads %q does not name exactly one provider of this configuration, which uses: %s",
				name, strings.Join(all, ", "))
		}
	}
	return vouched, nil
}
