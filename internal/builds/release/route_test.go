package release

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	rt "github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

func unpacked(mirror, address, version string, mode os.FileMode) string {
	return write(filepath.Join(mirror, address, version, NativePlatform, "terraform-provider-sample_v"+version+"_x5.exe"), []byte(version), mode)
}

func TestFilesystemMirror(t *testing.T) {
	const address = "example.com/Acme/sample"
	p, mirror := tfaddr.MustParseProviderSource(address), filepath.Join(t.TempDir(), "my mirror é")
	dir := filepath.Join(mirror, address)
	runnable, plain := unpacked(mirror, address, "1.0.0", 0o755), unpacked(mirror, address, "1.1.0", 0o644)
	packed := write(filepath.Join(dir, "terraform-provider-sample_1.2.0-RC1_"+NativePlatform+".zip"),
		zipOf("docs/", "docs/a.md", "terraform-provider-sample_v2", "terraform-provider-sample_v1_x4"), 0o644)
	for _, other := range []string{"terraform-provider-sample_1.2.0-RC1_plan9_386.zip", "terraform-provider-sample_1.3.0_plan9_386.zip", "1.4.0/plan9_386/x", "1.2.0-RC1.json", "index.json"} {
		write(filepath.Join(dir, other), nil, 0o644)
	}
	c := catalog(t, Options{Mirror: mirror})
	if got := listing(t, c, p); got != "1.0.0 1.1.0 1.2.0-RC1 1.3.0! 1.4.0!" {
		t.Errorf("listed %s", got)
	}
	if !c.Ready(p, one) || c.Ready(p, ver("1.3.0")) || install(t, c, p, one).Path != runnable {
		t.Error("an unpacked release is not used in place")
	}
	if b := install(t, c, p, ver("1.1.0")); runtime.GOOS != "windows" && (must(os.Stat(b.Path)).Mode()&0o100 == 0 || must(os.Stat(plain)).Mode()&0o100 != 0) {
		t.Error("a file that is not executable must be copied, not changed")
	}
	b := install(t, c, p, ver("1.2.0-RC1"))
	if filepath.Base(b.Path) != "terraform-provider-sample_v1_x4" || string(must(os.ReadFile(filepath.Join(b.Dir, "docs/a.md")))) != "docs/a.md" {
		t.Errorf("unpacked %s", b.Path)
	}
	write(packed, zipOf("terraform-provider-sample"), 0o644)
	if b := install(t, c, p, ver("1.2.0-RC1")); filepath.Base(b.Path) != "terraform-provider-sample" {
		t.Error("a replaced zip gave the old build")
	}
}

func TestRoutes(t *testing.T) {
	site, network := serve(t, rt.Site, rt.Config{}), serve(t, rt.NetworkMirror, rt.Config{PlainHTTP: true})
	dir := t.TempDir()
	unpacked(filepath.Join(dir, "local"), sample.String(), "1.0.0", 0o755)
	unpacked(filepath.Join(dir, "local"), sample.String(), "3.0.0", 0o755)
	unpacked(filepath.Join(dir, "terraform.d/plugins"), sample.String(), "4.0.0", 0o755)
	methods := func(text string) Options {
		return Options{ConfigDir: dir, CLI: cliConfig(t, false, "provider_installation {\n"+text+"\n}")}
	}

	both := methods(fmt.Sprintf(`filesystem_mirror { path = "local" }
		network_mirror { url = %q }
		direct { exclude = ["hashicorp/*"] }`, network.URL))
	c := catalog(t, both)
	if got := listing(t, c, sample); got != "0.9.0 1.0.0 2.0.0-rc9 2.0.0-rc10 2.0.0 3.0.0" || !strings.HasPrefix(install(t, c, sample, one).Path, dir) {
		t.Errorf("two mirrors: %s", got)
	}

	both.ReleasesURL, both.ReleasesKeyFile = site.URL, site.KeyFile
	for _, host := range []string{"registry.terraform.io", "registry.opentofu.org"} {
		if got := listing(t, catalog(t, both), tfaddr.MustParseProviderSource(host+"/hashicorp/sample")); got != "0.9.0! 1.0.0 2.0.0-rc9 2.0.0-rc10 2.0.0" {
			t.Errorf("--releases-url: %s", got)
		}
	}

	both.Mirror = filepath.Join(dir, "local")
	c = catalog(t, both)
	if got := listing(t, c, sample); got != "1.0.0 3.0.0" {
		t.Errorf("--mirror: %s", got)
	}
	if b := install(t, c, Terraform, one); !strings.HasPrefix(filepath.Base(b.Path), "terraform") || site.Downloads()["terraform 1.0.0"] != 1 {
		t.Errorf("Terraform is %s", b.Path)
	}

	if got := listing(t, catalog(t, Options{ConfigDir: dir}), sample); got != "4.0.0" {
		t.Errorf("implied mirror: %s", got)
	}
	_, err := catalog(t, methods(`direct { include = ["acme/*"] }`)).List(t.Context(), sample)
	wantError(t, err, "no method")
	_, err = catalog(t, methods(`oci_mirror { repository_template = "x" }`)).List(t.Context(), sample)
	wantError(t, err, "oci_mirror")
}

func TestRegistryBacksUpTheSite(t *testing.T) {
	site, backup := serve(t, rt.Site, rt.Config{}), serve(t, rt.Registry, rt.Config{})
	list := func(fault rt.Fault) ([]Release, error) {
		site.SetFault(fault)
		c := catalog(t, Options{}, backup)
		c.site.base = must(url.Parse(site.URL))
		must(c.product(sample).sources())[1].(*registry).host = tfaddr.MustParseProviderSource(backup.Host + "/a/b").Hostname
		return c.List(t.Context(), sample)
	}
	// Only the registry knows that this release's protocol is too old.
	const rc9 = 2
	if must(list(nil))[rc9].Unusable != "" || must(list(rt.Status(404)))[rc9].Unusable == "" {
		t.Error("the wrong source answered")
	}
	if _, err := list(rt.Status(500)); err == nil || errors.Is(err, errUnknown) {
		t.Errorf("a failing site gave %v", err)
	}
}

func TestBadOptions(t *testing.T) {
	file := write(filepath.Join(t.TempDir(), "file"), []byte("text"), 0o600)
	for want, opts := range map[string]Options{
		"cannot open the mirror": {Mirror: file + "-missing"},
		"is a file":              {Mirror: file},
		"must use https":         {Mirror: "http://mirror.example.com"},
		"begins with https://":   {Mirror: "ftp://mirror.example.com"},
		"--releases-url":         {ReleasesURL: "example.com"},
		"--releases-key":         {ReleasesKeyFile: file},
	} {
		_, err := New(must(cache.Open(t.TempDir(), 0)), opts)
		wantError(t, err, want)
	}
}

func TestCompare(t *testing.T) {
	order := strings.Fields("0.9.0 1.0.0-2 1.0.0-10 1.0.0-alpha 1.0.0-alpha20240101 1.0.0-beta.2 1.0.0-RC1 1.0.0-rc.2 1.0.0-rc9 1.0.0-rc10 1.0.0-rc99999999999999999999 1.0.0 1.0.1-alpha 1.2.0 1.10.0")
	for i, a := range order {
		for j, b := range order {
			if got := Compare(ver(a), ver(b)); got != cmp.Compare(i, j) {
				t.Errorf("Compare(%s, %s) = %d", a, b, got)
			}
		}
	}
}

func TestRepository(t *testing.T) {
	c := catalog(t, Options{})
	for p, want := range map[tfaddr.Provider]string{
		Terraform: "https://github.com/hashicorp/terraform",
		tfaddr.MustParseProviderSource("registry.opentofu.org/acme/thing"): "https://github.com/acme/terraform-provider-thing",
		tfaddr.MustParseProviderSource("example.com/hashicorp/thing"):      "",
	} {
		if got := c.Repository(p); got != want {
			t.Errorf("%s: %q", name(p), got)
		}
	}
}
