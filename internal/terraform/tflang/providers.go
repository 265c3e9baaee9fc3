package tflang

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	svchost "github.com/hashicorp/terraform-svchost"
)

// The registries that a source without a host means.
const (
	TerraformHost                  = tfaddr.DefaultProviderRegistryHost
	TofuHost      svchost.Hostname = "registry.opentofu.org"
)

// The files by which a version manager chooses a release of one CLI.
const (
	TerraformVersionFile = ".terraform-version"
	TofuVersionFile      = ".opentofu-version"
)

// IsPublic reports whether a provider comes from one of those registries.
func IsPublic(p tfaddr.Provider) bool { return p.Hostname == TerraformHost || p.Hostname == TofuHost }

// ProviderSource reads a source, or the local name of a provider that has none, and fills in the namespace and the
// host as the CLI does.
func ProviderSource(source string, tofu bool) (tfaddr.Provider, error) {
	if source == "terraform" {
		source = "terraform.io/builtin/terraform"
	}
	addr, err := tfaddr.ParseProviderSource(source)
	if err != nil {
		return tfaddr.Provider{}, err
	}
	if !addr.HasKnownNamespace() || addr.IsLegacy() {
		addr.Namespace = "hashicorp"
	}
	if tofu && strings.Count(source, "/") < 2 {
		addr.Hostname = TofuHost
	}
	return addr, nil
}

// ImpliedProvider is the local name of the provider of a resource that has no provider argument.
func ImpliedProvider(resourceType string) string {
	name, _, _ := strings.Cut(resourceType, "_")
	return name
}

// ProviderEntry holds the parts of an entry of required_providers. One that is not written is nil.
type ProviderEntry struct {
	Source, Version hcl.Expression
	Aliases         []hcl.Expression
}

// ReadProviderEntry reads an entry that is an object, or only a version as before Terraform 0.13.
func ReadProviderEntry(expr hcl.Expression) ProviderEntry {
	// configuration_aliases holds references, so the entry has no value as a whole.
	pairs, notObject := hcl.ExprMap(expr)
	if notObject.HasErrors() {
		return ProviderEntry{Version: expr}
	}
	var entry ProviderEntry
	for _, pair := range pairs {
		switch LiteralText(pair.Key) {
		case "source":
			entry.Source = pair.Value
		case "version":
			entry.Version = pair.Value
		case "configuration_aliases":
			entry.Aliases, _ = hcl.ExprList(pair.Value)
		}
	}
	return entry
}
