package module

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

func TestCall(t *testing.T) {
	for _, c := range []struct{ source, constraint, exact, url, web, at2 string }{
		{"acme/net/aws", "= 1.2.0", "1.2.0", "", "", `"2.0.0"`},
		{"example.com/acme/net/aws//sub", "~> 1.2", "<nil>", "", "", `"2.0.0"`},
		{"github.com/acme/net//sub?ref=v1.2.0", "", "1.2.0", "https://github.com/acme/net", "https://github.com/acme/net", "net//sub?ref=v2.0.0"},
		{"git@github.com:acme/net.git?ref=1.2.0", "", "1.2.0", "git@github.com:acme/net.git", "", "?ref=2.0.0"},
		{"git::https://me:pw@github.com/acme/net.git?ref=v1.2.0", "", "1.2.0", "https://me:pw@github.com/acme/net.git", "https://github.com/acme/net", "?ref=v2.0.0"},
		{"git::file:///srv/net//a?depth=1&ref=vpc/v1.2.0-rc.1&x=y", "", "1.2.0-rc.1", "file:///srv/net", "", "?depth=1&ref=vpc%2Fv2.0.0&x=y"},
		{"git::https://example.com/net.git?ref=main", "", "<nil>", "https://example.com/net.git", "", ""},
		{"acme/net/aws", "", "<nil>", "", "", ""},
		{"https://example.com/net.zip?ref=v1.2.0", "", "<nil>", "", "", ""},
	} {
		call := Call{Name: "net", Source: c.source, Constraint: c.constraint}
		web := (&Releases{Call: call}).Repository(tfaddr.Provider{})
		if fmt.Sprint(call.Exact()) != c.exact || call.gitURL() != c.url || web != c.web || call.HasVersions() != (c.at2 != "") {
			t.Errorf("%s: version %v, cloned from %q, shown at %q", c.source, call.Exact(), call.gitURL(), web)
		}
		if got := fmt.Sprintf("%q", call.At(version.Must(version.NewVersion("2.0.0")))); !strings.Contains(got, c.at2) {
			t.Errorf("%s: the new value is\n%s", c.source, got)
		}
	}
}
