package release

import (
	"path/filepath"
	"testing"

	tfaddr "github.com/hashicorp/terraform-registry-address"
)

func TestFromPublicRegistry(t *testing.T) {
	dir := t.TempDir()
	unpacked(filepath.Join(dir, "terraform.d/plugins"), sample.String(), "1.0.0", 0o755)
	configured := func(text string) Options { return Options{CLI: cliConfig(t, false, text)} }
	for name, c := range map[string]struct {
		address string
		options Options
		want    bool
	}{
		"HashiCorp's":        {"hashicorp/sample", Options{}, true},
		"OpenTofu's":         {"registry.opentofu.org/acme/sample", Options{}, true},
		"direct":             {"acme/sample", configured("provider_installation {\ndirect {}\n}"), true},
		"a private registry": {"example.test/acme/sample", Options{}, false},
		"--mirror":           {"hashicorp/sample", Options{Mirror: dir}, false},
		"--releases-url":     {"hashicorp/sample", Options{ReleasesURL: "http://127.0.0.1:9"}, false},
		"a plugin directory": {sample.String(), Options{ConfigDir: dir}, false},
		"a network mirror": {
			"acme/sample", configured("provider_installation {\nnetwork_mirror { url = \"https://127.0.0.1:9/\" }\n}"), false,
		},
		"a host block": {
			"acme/sample",
			configured("host \"registry.terraform.io\" {\nservices = { \"providers.v1\" = \"https://127.0.0.1:9/\" }\n}"), false,
		},
	} {
		if got := catalog(t, c.options).FromPublicRegistry(tfaddr.MustParseProviderSource(c.address)); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
