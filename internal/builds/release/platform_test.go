package release

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	rt "github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

// on returns a catalog with the same cache and sources, for a CLI of another platform.
func (r remote) on(platform string) *Catalog {
	opts := r.opts
	opts.Platform = platform
	c := must(New(r.cache, opts))
	c.web.Client = r.web.Client
	return c
}

func TestBuildsAreForTheCLIsPlatform(t *testing.T) {
	for _, via := range []func(*testing.T, rt.Config) remote{viaSite, viaRegistry, viaMirror} {
		r := via(t, rt.Config{Platform: "darwin_amd64"})
		install(t, r.on("darwin_amd64"), r.provider, one)
		install(t, r.on("darwin_arm64"), r.provider, one)
		_, err := r.on("linux_arm64").Install(t.Context(), r.provider, one)
		wantError(t, err, "no build for linux_arm64")
		if n := r.server.Downloads()["sample 1.0.0"]; n != 2 || !errors.Is(err, ErrNoBuild) {
			t.Errorf("%d downloads, and the error %v", n, err)
		}

		r = via(t, rt.Config{Platform: "darwin_arm64"})
		_, err = r.on("darwin_amd64").Install(t.Context(), r.provider, one)
		wantError(t, err, "no build for darwin_amd64")
	}
}

func TestAppleSiliconPrefersItsOwnBuild(t *testing.T) {
	mirror := t.TempDir()
	dir := filepath.Join(mirror, sample.String())
	for _, build := range []string{"1.0.0_darwin_amd64", "2.0.0_darwin_amd64", "2.0.0_darwin_arm64", "3.0.0_linux_amd64"} {
		write(filepath.Join(dir, "terraform-provider-sample_"+build+".zip"),
			zipOf("terraform-provider-sample_"+build), 0o644)
	}
	c := catalog(t, Options{Mirror: mirror, Platform: "darwin_arm64"})
	if got := listing(t, c, sample); got != "1.0.0 2.0.0 3.0.0!" {
		t.Errorf("listed %s", got)
	}
	for v, want := range map[string]string{"1.0.0": "1.0.0_darwin_amd64", "2.0.0": "2.0.0_darwin_arm64"} {
		if got := filepath.Base(install(t, c, sample, ver(v)).Path); got != "terraform-provider-sample_"+want {
			t.Errorf("installed %s as %s", got, v)
		}
	}

	onSite := siteRelease{Builds: []*siteBuild{
		{OS: "darwin", Arch: "amd64", Filename: "intel.zip"}, {OS: "darwin", Arch: "arm64", Filename: "apple.zip"},
	}}
	if got := onSite.build(c.platforms).Filename; got != "apple.zip" {
		t.Errorf("chose %s from the releases site", got)
	}
}

func TestBuildCachedByTheFirstReleaseIsUsed(t *testing.T) {
	c := catalog(t, Options{Platform: "linux_amd64"})
	entry := filepath.Join(c.cache.Dir(), "builds", "sample_1.0.0_1d1c59171200309e01d9e5c0")
	path := write(filepath.Join(entry, "files", "terraform-provider-sample_v1.0.0"), []byte("build"), 0o700)
	write(filepath.Join(entry, "manifest.json"),
		[]byte(`{"name":"registry.terraform.io/hashicorp/sample","version":"1.0.0",
		"files":[{"path":"terraform-provider-sample_v1.0.0","size":5,"executable":false,"modified":1,
		"crc32":3181441755}]}`), 0o600)
	if !c.Ready(sample, one) {
		t.Fatal("the build would be downloaded again")
	}
	if b := install(t, c, sample, one); b.Path != path || string(must(os.ReadFile(b.Path))) != "build" {
		t.Errorf("got %s", b.Path)
	}
}

func TestMirrored(t *testing.T) {
	other := tfaddr.MustParseProviderSource("example.com/acme/other")
	mixed := Options{CLI: cliConfig(t, false, `provider_installation {
		network_mirror { url = "https://127.0.0.1:9/" }
		direct { exclude = ["hashicorp/*"] }
	}`)}
	for name, tc := range map[string]struct {
		opts     Options
		provider tfaddr.Provider
		want     bool
	}{
		"by default":                {Options{}, sample, false},
		"--mirror":                  {Options{Mirror: t.TempDir()}, sample, true},
		"Terraform beside --mirror": {Options{Mirror: t.TempDir()}, Terraform, false},
		"only the mirror covers it": {mixed, sample, true},
		"direct covers it too":      {mixed, other, false},
	} {
		if got := catalog(t, tc.opts).Mirrored(tc.provider); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
