package tflang

import (
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

var instanceKey = lazyregexp.New(`\[(?:"(?:[^"\\]|\\.)*"|[^\]"]*)\]`)

// AddressSteps returns the names in an address as Terraform prints it, without its instance keys and without a
// remark such as " (deposed object 1)".
func AddressSteps(address string) []string {
	address, _, _ = strings.Cut(instanceKey.ReplaceAllString(strings.TrimSpace(address), ""), " ")
	if address == "" {
		return nil
	}
	return strings.Split(address, ".")
}

// ReferenceSteps returns the names in a reference, without its indexes.
func ReferenceSteps(ref hcl.Traversal) []string {
	var names []string
	for _, step := range ref {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			names = append(names, step.Name)
		case hcl.TraverseAttr:
			names = append(names, step.Name)
		}
	}
	return names
}

// AttrName returns b for a reference that starts a.b.
func AttrName(ref hcl.Traversal) string {
	if len(ref) > 1 {
		if step, ok := ref[1].(hcl.TraverseAttr); ok {
			return step.Name
		}
	}
	return ""
}

// NameLength says how many steps name one block, given the first: three for data.TYPE.NAME, two for TYPE.NAME.
func NameLength(first string) int {
	if first == "data" || first == "ephemeral" || first == "action" {
		return 3
	}
	return 2
}

// InModule puts a module's address, which is empty for the root module, before an address within it.
func InModule(module, address string) string { return strings.TrimPrefix(module+"."+address, ".") }

// ProviderConfig is the address of a provider block, as a state writes it.
type ProviderConfig struct{ Module, Source, Alias string }

var providerConfig = lazyregexp.New(`^(?:(.*?)\.)?provider\["([^"]+)"\]\.?([^\[]*)`)

// ParseProviderConfig reads MODULE.provider["SOURCE"].ALIAS, where the module and the alias may be missing.
func ParseProviderConfig(address string) (ProviderConfig, bool) {
	m := providerConfig.FindStringSubmatch(address)
	if m == nil {
		return ProviderConfig{}, false
	}
	return ProviderConfig{Module: m[1], Source: m[2], Alias: m[3]}, true
}
