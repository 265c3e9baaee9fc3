//go:build unix

package recording

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

func TestAzAnswersWithTheRecordedLogin(t *testing.T) {
	testbed.NeedShell(t)
	const tenant = "'$(exit 1)\""
	home := filepath.Join(t.TempDir(), "a home")
	m := Manifest{
		Providers:  []Provider{{Address: "hashicorp/azurerm"}},
		AzureLogin: &har.AzureLogin{Tenant: tenant, Token: "a.b.c"},
	}
	if err := m.WriteHome(home, ""); err != nil || m.Environment()["ARM_CLIENT_SECRET"] != "" {
		t.Fatalf("got %v, and the environment %v", err, m.Environment())
	}
	if token := m.Environment()[traffic.AzureTokenVariable]; token != "a.b.c" {
		t.Errorf("a managed identity would get %q", token)
	}
	var got struct{ TenantID, AccessToken string }
	for _, command := range []string{"show", "get-access-token"} {
		output := must(exec.Command("/bin/sh", filepath.Join(home, "bin", "az"), "account", command, "-o=json").Output())
		if err := json.Unmarshal(output, &got); err != nil {
			t.Fatal(err)
		}
	}
	if got.TenantID != tenant || got.AccessToken != "a.b.c" {
		t.Errorf("got %+v", got)
	}
}
