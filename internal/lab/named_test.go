package lab

import (
	"testing"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/workspace"
)

func TestWhichProvidersNeedConsent(t *testing.T) {
	for _, test := range []struct {
		source, named    string
		fromMirror, asks bool
	}{
		{"hashicorp/aws", "", false, false},
		{"registry.opentofu.org/hashicorp/aws", "", false, false},
		{"acme/shop", "", true, true},
		{"acme/shop", "shop", false, false},
		{"acme/shop", "hop", false, true},
		{"example.com/hashicorp/aws", "", false, true},
		{"example.com/hashicorp/aws", "hashicorp/aws", false, true},
		{"example.com/hashicorp/aws", "aws", true, false},
		{"example.com/hashicorp/aws", "Example.com/hashicorp/aws", false, false},
	} {
		providers := []workspace.Provider{{Addr: tfaddr.MustParseProviderSource(test.source), LocalName: test.named}}
		if got := untrustedProviders(providers, []string{test.named}, test.fromMirror); len(got) > 0 != test.asks {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
