package record

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

func TestEndpointWarnings(t *testing.T) {
	const config = `
variable "host" { default = "api.test" }
variable "emulated" { default = false }
locals {
  url   = "http://${local.host}:4566"
  host  = var.host
  other = upper(a_thing.b.c)
}
provider "a" {
  endpoints { s3 = local.url }
}
provider "b" { address = "127.0.0.1:8200" }
provider "c" {
  url        = var.emulated ? "http://localhost" : "https://localhost.example.com"
  http_proxy = "http://localhost:3128"
  token      = local.other
}
provider "d" { msi_endpoint = "http://localhost/token" }
provider "postgresql" { host = "localhost" }`
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	wantEach(t, endpointWarnings(dir, nil, nil), `msi_endpoint of provider "d"`, `provider "b" is on localhost`)
	env := map[string]string{"A_URL": "http://[::1]:1/", "ARM_MSI_ENDPOINT": "http://localhost/t", "A_REGION": "eu"}
	got := endpointWarnings(dir, []tflang.VarFlag{{Assignment: "host=localhost"}}, env)
	wantEach(t, got, `provider "d"`, "A_URL is on localhost", `provider "a" is on localhost`, `provider "b"`)
}

func wantEach(t *testing.T, lines []string, parts ...string) {
	t.Helper()
	if !slices.EqualFunc(lines, parts, strings.Contains) {
		t.Errorf("got %q, want one line for each of %q", lines, parts)
	}
}

func TestUnrecordableResources(t *testing.T) {
	dir := t.TempDir()
	const config = "resource \"google_bigtable_table\" \"x\" {}\r\n# resource \"google_bigtable_instance\" \"x\" {}\r\n" +
		"resource \"google_bigtable_instance_iam_member\" \"x\" {}"
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	wantEach(t, unrecordableResources(dir), "google_bigtable_table cannot be recorded")
}

func TestAnEndpointOnLocalhostIsNamedBeforeTheCommandStarts(t *testing.T) {
	u := newUser(t, `resource "sample_queue" "a" { name = "a" }`)
	u.write("provider.tf", "")
	u.env = append(u.env, "SAMPLE_ENDPOINT_URL=http://localhost:1")
	s := u.start("", "plan")
	s.want(t, 0, "Next: search the directory itself: tfbisect run . -- plan")
	first, _, _ := strings.Cut(s.output(), "\n")
	if !strings.Contains(first, "SAMPLE_ENDPOINT_URL is on localhost") {
		t.Errorf("it said:\n%s", s.output())
	}
}
