// Package recordable knows whose calls a recording can hold. Providers go by their types.
package recordable

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// apiClients are known to use TLS only to call their API, and to trust the system's roots.
// Another provider may look at a server's certificate or keep it in the state, as tls does.
var apiClients = []string{
	"aws", "awscc", "azapi", "azuread", "azuredevops", "azurerm", "cloudflare", "datadog", "digitalocean", "github",
	"gitlab", "google", "google-beta", "hcloud", "pagerduty", "tfe", "vault",
}

// withoutCalls have nothing to record.
var withoutCalls = []string{
	"archive", "cloudinit", "external", "local", "null", "random", "template", "terraform", "time",
}

// IsAPIClient reports whether a provider's HTTPS is recorded without the user's asking.
func IsAPIClient(provider string) bool { return slices.Contains(apiClients, provider) }

// MakesNoCalls reports whether a provider is known to work without an API.
func MakesNoCalls(provider string) bool { return slices.Contains(withoutCalls, provider) }

const byGRPC = "they go by gRPC"

// GRPCResources are the types of resource that use gRPC, though their provider's other calls can be recorded.
var GRPCResources = []string{
	"google_bigtable_authorized_view", "google_bigtable_gc_policy", "google_bigtable_instance", "google_bigtable_table",
}

// Obstacle says why no recording can hold the calls of a type of provider or resource, as in "The calls of helm
// cannot be recorded, as ...". It is empty if one may.
func Obstacle(typeName string) string {
	if slices.Contains(GRPCResources, typeName) {
		return cannot(typeName, byGRPC)
	}
	switch provider := tflang.ImpliedProvider(typeName); provider {
	case "helm", "kubectl", "kubernetes", "kustomization":
		return cannot(provider, "a Kubernetes cluster has a certificate authority of its own")
	case "talos", "temporal", "yandex", "zitadel":
		return cannot(provider, byGRPC)
	case "dns", "kafka", "libvirt", "mysql", "postgresql":
		return cannot(provider, "they are not HTTP")
	}
	return ""
}

func cannot(whose, why string) string {
	return "The calls of " + whose + " cannot be recorded, as " + why + "."
}

// A Prospect is what a recording would hold of the calls of some types of provider or resource.
type Prospect struct {
	// Command begins the command that makes it.
	Command string
	// HoldsCalls is set if it would hold any. Obstacle is the first of those that keep others out.
	HoldsCalls bool
	Obstacle   string
}

// Of returns the prospect for some types of provider or resource.
func Of(types []string) Prospect {
	var p Prospect
	var flags []string
	for _, typeName := range types {
		provider := tflang.ImpliedProvider(typeName)
		obstacle := Obstacle(typeName)
		p.Obstacle = cmp.Or(p.Obstacle, obstacle)
		// tls has to see the real server's certificate.
		if obstacle != "" || MakesNoCalls(provider) || provider == "tls" {
			continue
		}
		p.HoldsCalls = true
		if !IsAPIClient(provider) {
			flags = append(flags, " --provider "+shellquote.Join(provider))
		}
	}
	slices.Sort(flags)
	p.Command = "tfbisect record" + strings.Join(slices.Compact(flags), "")
	return p
}
