package record

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/recordable"
)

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
		obstacle := recordable.Obstacle(provider)
		switch {
		case !named && recordable.MakesNoCalls(provider):
			c[provider] = leftAlone
		case slices.Contains(f.ownProxy, provider):
			c[provider] = leftAlone
			ownProxy = append(ownProxy, provider)
		case obstacle != "" && (!named || slices.Contains(f.ownRoots, provider)):
			c[provider] = plainOnly
			missing = append(missing, obstacle+willNotReplay)
		case slices.Contains(f.ownRoots, provider):
			c[provider] = plainOnly
			ownRoots = append(ownRoots, provider)
		case named || recordable.IsAPIClient(provider):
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

const willNotReplay = " A failure that needs them will not replay."

// recordsAny reports whether any provider's traffic goes through the recorder.
func (c choice) recordsAny() bool {
	for _, t := range c {
		if t != leftAlone {
			return true
		}
	}
	return false
}

func (c choice) decryptsAny() bool { return slices.Contains(slices.Collect(maps.Values(c)), decrypted) }

// providerType reads the type from the name of a provider's executable.
func providerType(file string) (provider string, ok bool) {
	name, ok := strings.CutPrefix(file[strings.LastIndexByte(file, '/')+1:], "terraform-provider-")
	provider, _, _ = strings.Cut(name, "_")
	return provider, ok
}
