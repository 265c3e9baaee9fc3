package cliconfig

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

// home makes a home directory with the given files and clears what would hide them.
func home(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG", "XDG_CONFIG_HOME"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", dir)
	t.Setenv("APPDATA", dir)
	for name, text := range files {
		if runtime.GOOS == "windows" {
			name = strings.NewReplacer(".terraformrc", "terraform.rc", ".tofurc", "tofu.rc", ".terraform.d", "terraform.d").Replace(name)
		}
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func load(t *testing.T, tofu bool) *Config {
	t.Helper()
	c, err := Load(tofu, nil)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func wantToken(t *testing.T, c *Config, host, want string) {
	t.Helper()
	if got, err := c.Token(host); got != want || err != nil {
		t.Errorf("Token(%s) = %q, %v; want %q", host, got, err, want)
	}
}

const installation = `plugin_cache_dir = "$HOME/plugins"
provider_installation {
  dev_overrides {
    "Acme/thing" = "my builds é"
    "example.com/acme/other" = "other"
  }
  filesystem_mirror {
    path    = "/mirror"
    include = ["acme/*", "Example.com/*/*"]
    exclude = ["acme/secret"]
  }
  network_mirror { url = "https://mirror.example.com/" }
  direct { exclude = ["*/*/*"] }
}
`

func TestInstallation(t *testing.T) {
	for name, text := range map[string]string{
		"plain":        installation,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(installation, "\n", "\r\n"),
		"JSON": `{"provider_installation": {"dev_overrides": {"Acme/thing": "my builds é", "example.com/acme/other": "other"},
			"filesystem_mirror": {"path": "/mirror", "include": ["acme/*", "Example.com/*/*"], "exclude": ["acme/secret"]},
			"network_mirror": {"url": "https://mirror.example.com/"}, "direct": {"exclude": ["*/*/*"]}}}`,
	} {
		for host, tofu := range map[string]bool{"registry.terraform.io": false, "registry.opentofu.org": true} {
			home(t, map[string]string{".terraformrc": text})
			c := load(t, tofu)
			for source, want := range map[string]string{
				host + "/acme/thing":  "/mirror https://mirror.example.com/ ",
				"example.com/a/b":     "/mirror https://mirror.example.com/ ",
				host + "/acme/secret": "https://mirror.example.com/ ",
				"example.org/acme/b":  "https://mirror.example.com/ ",
			} {
				got := ""
				for _, m := range c.Methods {
					if m.Matches(tfaddr.MustParseProviderSource(source)) {
						got += m.Location + " "
					}
				}
				if got != want {
					t.Errorf("%s: %s comes from %q", name, source, got)
				}
			}
			if len(c.DevOverrides) != 2 || c.DevOverrides[tfaddr.MustParseProviderSource(host+"/acme/thing")] != "my builds é" {
				t.Errorf("%s: overrides %v", name, c.DevOverrides)
			}
		}
	}
}

func TestTokenPrecedence(t *testing.T) {
	testbed.NeedShell(t)
	dir := home(t, map[string]string{
		".terraformrc": `credentials "Block.example.com" { token = "block" }
			credentials "my-env.example.com" { token = "loses" }
			credentials_helper "vault" { args = ["arg"] }`,
		".terraform.d/credentials.tfrc.json":                      `{"credentials": {"login.example.com": {"token": "login"}, "localhost:8443": {"token": "port"}}}`,
		".terraform.d/plugins/terraform-credentials-vault_v1.0.0": "#!/bin/sh\nprintf '{\"token\": \"%s\"}' \"$*\"\n",
	})
	t.Setenv("TF_TOKEN_my__env_example_com", "env")
	t.Setenv("TF_TOKEN_xn____caf__dma_fr", "punycode")
	c := load(t, false)
	for host, want := range map[string]string{
		"my-env.example.com": "env", "café.fr": "punycode", "block.example.com:443": "block", "login.example.com": "login", "localhost:8443": "port",
	} {
		wantToken(t, c, host, want)
	}
	if runtime.GOOS != "windows" {
		wantToken(t, c, "other.example.com", "arg get other.example.com")
	}

	t.Setenv("TF_CLI_CONFIG_FILE", filepath.Join(dir, "missing"))
	c = load(t, false)
	wantToken(t, c, "login.example.com", "")
	wantToken(t, c, "block.example.com", "")
}

func TestOpenTofuFiles(t *testing.T) {
	block := func(token string) string { return `credentials "example.com" { token = "` + token + `" }` }
	home(t, map[string]string{".terraformrc": block("terraform"), ".tofurc": block("tofu")})
	wantToken(t, load(t, false), "example.com", "terraform")
	wantToken(t, load(t, true), "example.com", "tofu")

	for _, file := range []string{"tofurc", "login.tfrc"} {
		t.Setenv("XDG_CONFIG_HOME", filepath.Join(home(t, map[string]string{"xdg/opentofu/" + file: block("xdg")}), "xdg"))
		wantToken(t, load(t, false), "example.com", "")
		wantToken(t, load(t, true), "example.com", "xdg")
	}
}

func TestCredentialsRoundTrip(t *testing.T) {
	home(t, map[string]string{".terraformrc": installation + `
		credentials "café.fr" { token = "a\"\n}\\ \u0024{x é" }
		credentials_helper "vault" { args = ["a b", "C:\\x"] }
		host "example.com" { services = { "providers.v1" = "https://example.org/p/", "login.v1" = { client = "x" } } }`})
	first := load(t, false)
	home(t, map[string]string{".terraformrc": first.Credentials()})
	second := load(t, false)
	wantToken(t, second, "café.fr", "a\"\n}\\ ${x é")
	if diff := cmp.Diff(&helper{"vault", []string{"a b", `C:\x`}}, second.helper); diff != "" {
		t.Error(diff)
	}
	if second.Services("example.com")["providers.v1"] != "https://example.org/p/" || len(second.Methods)+len(second.DevOverrides) > 0 {
		t.Errorf("wrote:\n%s", first.Credentials())
	}
}

func TestBrokenFileNamesTheCauseButNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		"\ncredentials \"a.com\" { token = hunter2 }":                "line 2",
		`provider_installation { pigeon {} }`:                        "pigeon",
		`provider_installation { network_mirror {} }`:                "missing",
		`provider_installation { direct { include = ["a"] } }`:       "pattern",
		`provider_installation { dev_overrides { "a/b/c/d" = "" } }`: "dev_overrides",
		`provider_installation = 1`:                                  "not a block",
	} {
		dir := home(t, map[string]string{".terraformrc": text})
		_, err := Load(false, nil)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), dir) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
