package record

import (
	"fmt"
	"slices"
	"strings"
)

// apiClients are the types of the providers that are known to use TLS only to call their API, and to trust the
// system's roots. Another may look at a server's certificate or keep it in the state, as tls does.
var apiClients = []string{
	"aws", "awscc", "azapi", "azuread", "azuredevops", "azurerm", "cloudflare", "datadog", "digitalocean", "github",
	"gitlab", "google", "google-beta", "hcloud", "pagerduty", "tfe", "vault",
}

// withoutCalls are the types of the providers that have nothing to record.
var withoutCalls = []string{"archive", "cloudinit", "external", "local", "null", "random", "template", "time"}

// A treatment is how much of one provider's traffic is recorded.
type treatment int

const (
	leftAlone treatment = iota // it never sees the recorder
	plainOnly                  // its HTTPS never sees the recorder
	decrypted
)

// A choice has the treatment of each provider, by type.
type choice map[string]treatment

// providerFacts are what a choice goes by. All are lists of types.
type providerFacts struct {
	used     []string
	named    []string // with --provider
	ownRoots []string // those that may trust only certificate authorities of their own
	ownProxy []string // those whose block names a proxy, which the recorder's could outrank
}

// choose also says which calls will be missing, for the user to read before the command starts.
func choose(f providerFacts) (c choice, missing []string) {
	c = choice{}
	var unknown, ownRoots, ownProxy []string
	for _, provider := range f.used {
		named := slices.Contains(f.named, provider)
		switch {
		case !named && slices.Contains(withoutCalls, provider):
			c[provider] = leftAlone
		case slices.Contains(f.ownProxy, provider):
			c[provider] = leftAlone
			ownProxy = append(ownProxy, provider)
		case slices.Contains(f.ownRoots, provider):
			c[provider] = plainOnly
			ownRoots = append(ownRoots, provider)
		case named || slices.Contains(apiClients, provider):
			c[provider] = decrypted
		default:
			c[provider] = plainOnly
			unknown = append(unknown, provider)
		}
	}
	explain := func(providers []string, format string) {
		if len(providers) > 0 {
			missing = append(missing, fmt.Sprintf(format, strings.Join(providers, ", ")))
		}
	}
	explain(ownProxy, "The calls of %s are left out, because of a proxy in the provider block.")
	explain(ownRoots, "The HTTPS calls of %s are left out, because of certificate authorities of the provider's own.")
	explain(unknown, "The HTTPS calls of %s are left out. If a provider only calls an API and does not look at "+
		"certificates, add it with `tfbisect record --provider NAME`.")
	return c, missing
}

// recordsAny reports whether any provider's traffic goes through the recorder.
func (c choice) recordsAny() bool {
	for _, t := range c {
		if t != leftAlone {
			return true
		}
	}
	return false
}

// providerType reads the type from the name of a provider's executable.
func providerType(file string) (provider string, ok bool) {
	name, ok := strings.CutPrefix(file[strings.LastIndexByte(file, '/')+1:], "terraform-provider-")
	provider, _, _ = strings.Cut(name, "_")
	return provider, ok
}
