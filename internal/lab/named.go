package lab

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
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
			all = append(all, p.Addr.ForDisplay())
			if p.LocalName == name || isNamed(p.Addr, name) {
				vouched = append(vouched, p.Addr)
				found = found + 1
			}
		}
		if found != 1 {
			return nil, fmt.Errorf("--allow-reads %q does not name exactly one provider of this configuration, "+
				"which uses: %s",
				name, strings.Join(all, ", "))
		}
	}
	return vouched, nil
}

// untrustedProviders returns the providers that a recording names, and that neither HashiCorp nor the user answers for.
// A part of an address will do for a name only where no stranger's host would be asked for the provider.
func untrustedProviders(providers []workspace.Provider, named []string, fromMirror bool) (addresses []string) {
	for _, p := range providers {
		public := tflang.IsPublic(p.Addr)
		isAgreed := func(name string) bool {
			return strings.EqualFold(name, p.Addr.String()) || (public || fromMirror) && isNamed(p.Addr, name)
		}
		if (!public || p.Addr.Namespace != "hashicorp") && !slices.ContainsFunc(named, isAgreed) {
			addresses = append(addresses, p.Addr.String())
		}
	}
	return addresses
}

// asking lets one question at a time have the terminal, as the cases of a check are opened side by side.
var asking sync.Mutex

func askAboutUntrusted(o Options, providers []workspace.Provider) error {
	unknown := untrustedProviders(providers, o.Trusted, o.Sources.Mirror != "")
	if len(unknown) == 0 {
		return nil
	}
	need := "this configuration needs " + strings.Join(unknown, " and ") +
		", which tfbisect would download and run behind the fence"
	if o.Confirm != nil {
		asking.Lock()
		defer asking.Unlock()
		o.Journal.Say("To go on, %s.", need)
		if o.Confirm() {
			return nil
		}
	}
	return fmt.Errorf("%s: agree to that with --trust-provider %s", need, strings.Join(unknown, " --trust-provider "))
}
