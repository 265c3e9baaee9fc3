package ownroots

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestProviders(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"a.tf": `provider "local-name" { ca_cert_file = 1 }
			provider "proxied" { http_proxy = 1 }
			provider "plain" { location = "ca" }
			provider "two" {
			  tls { ca = 1 }
			}`,
		"versions.tf": `terraform {
			  required_providers { local-name = { source = "example/one" } }
			}`,
		"b.tf.json": `{"provider": {"three": {"custom_ca_bundle": 1}}}`,
		"aws":       "[default]\r\nca_bundle = mine.pem\r\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	env := map[string]string{
		"VAULT_CACERT":    "a",
		"OS_CACERT":       "a",
		"ARM_LOCATION":    "a",
		"AWS_CONFIG_FILE": filepath.Join(dir, "aws"),
	}
	const others = "helm kubectl kubernetes one openstack three two vault"
	if got := strings.Join(Providers(dir, env), " "); got != "aws awscc "+others {
		t.Errorf("got %s", got)
	}
	if got := strings.Join(WithProxy(dir), " "); got != "proxied" {
		t.Errorf("with a proxy, got %s", got)
	}
	env["AWS_CA_BUNDLE"] = "mine.pem"
	if got := strings.Join(Providers(dir, env), " "); got != others {
		t.Errorf("with AWS_CA_BUNDLE, got %s", got)
	}
}
