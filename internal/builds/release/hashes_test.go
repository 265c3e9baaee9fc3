package release

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// A platformBuild is a release for one platform, and differs from all others.
type platformBuild struct{ version, platform string }

func (b platformBuild) name() string {
	return fmt.Sprintf("terraform-provider-sample_%s_%s.zip", b.version, b.platform)
}

func (b platformBuild) zip() []byte {
	var packed bytes.Buffer
	z := zip.NewWriter(&packed)
	must(must(z.Create("terraform-provider-sample")).Write([]byte(b.name())))
	check(z.Close())
	return packed.Bytes()
}

func (b platformBuild) sum() string { return fmt.Sprintf("%x", sha256.Sum256(b.zip())) }

func (b platformBuild) h1() string {
	return must(dirhash.Hash1([]string{"terraform-provider-sample"}, func(string) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(b.name())), nil
	}))
}

// 3.0.0 has no build for Macs.
var builtFor = map[string][]string{
	"1.0.0": {"linux_amd64", "darwin_amd64", "darwin_arm64", "freebsd_arm"},
	"2.0.0": {"linux_amd64", "darwin_amd64", "darwin_arm64", "freebsd_arm", "windows_amd64"},
	"3.0.0": {"linux_amd64", "darwin_amd64"},
}

// hashesOf has "h1:" hashes for some platforms, and with zips, "zh:" hashes for all.
func hashesOf(v string, zips bool, files ...string) (hashes []string) {
	for _, platform := range builtFor[v] {
		if slices.Contains(files, platform) {
			hashes = append(hashes, platformBuild{v, platform}.h1())
		}
		if zips {
			hashes = append(hashes, zipScheme+platformBuild{v, platform}.sum())
		}
	}
	slices.Sort(hashes)
	return hashes
}

var tofuSample = tfaddr.MustParseProviderSource("registry.opentofu.org/hashicorp/sample")

// manyPlatforms serves builtFor as OpenTofu's registry, which needs no signatures. downloads lists the zips asked for.
func manyPlatforms(t *testing.T) (_ *Catalog, downloads func() []string) {
	var mu sync.Mutex
	var asked []string
	mux := http.NewServeMux()
	mux.HandleFunc("/hashicorp/sample/versions", func(w http.ResponseWriter, _ *http.Request) {
		must(fmt.Fprint(w, `{"versions":[{"version":"1.0.0"},{"version":"2.0.0"},{"version":"3.0.0"}]}`))
	})
	mux.HandleFunc("/hashicorp/sample/{v}/download/{os}/{arch}", func(w http.ResponseWriter, r *http.Request) {
		b := platformBuild{r.PathValue("v"), r.PathValue("os") + "_" + r.PathValue("arch")}
		must(fmt.Fprintf(w, `{"filename":%q,"shasum":%q,"download_url":"/zip/%s/%s","shasums_url":"/sums/%[3]s"}`,
			b.name(), b.sum(), b.version, b.platform))
	})
	mux.HandleFunc("/sums/{v}", func(w http.ResponseWriter, r *http.Request) {
		for _, platform := range builtFor[r.PathValue("v")] {
			b := platformBuild{r.PathValue("v"), platform}
			must(fmt.Fprintf(w, "%s  %s\n", b.sum(), b.name()))
		}
	})
	mux.HandleFunc("/zip/{v}/{platform}", func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		asked = append(asked, r.PathValue("v")+" "+r.PathValue("platform"))
		must(w.Write(platformBuild{r.PathValue("v"), r.PathValue("platform")}.zip()))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	cli := cliConfig(t, true, fmt.Sprintf(`host "registry.opentofu.org" { services = { "providers.v1" = "%s/" } }`, server.URL))
	return catalog(t, Options{CLI: cli, Platform: "linux_amd64"}), func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Sorted(slices.Values(asked))
	}
}

func rehash(t *testing.T, h Hasher, p tfaddr.Provider, from, to string, old []string) ([]string, error) {
	coverage, err := h.Coverage(t.Context(), p, tflang.LockEntry{Version: ver(from), Hashes: old})
	if err != nil {
		return nil, err
	}
	return h.Hashes(t.Context(), p, ver(to), coverage)
}

func TestHashesKeepTheirPlatforms(t *testing.T) {
	mirror := t.TempDir()
	for v, all := range builtFor {
		for _, platform := range all {
			b := platformBuild{v, platform}
			write(filepath.Join(mirror, tofuSample.String(), b.name()), b.zip(), 0o600)
		}
	}
	both := []string{"linux_amd64", "darwin_arm64"}
	for name, test := range map[string]struct {
		fromMirror bool
		from, to   string
		old, want  []string
		refusal    string
	}{
		"none":            {from: "1.0.0", to: "2.0.0"},
		"zips alone":      {from: "1.0.0", to: "2.0.0", old: hashesOf("1.0.0", true), want: hashesOf("2.0.0", true)},
		"a rare platform": {from: "1.0.0", to: "2.0.0", old: hashesOf("1.0.0", true, "freebsd_arm"), want: hashesOf("2.0.0", true, "freebsd_arm")},
		"withdrawn":       {from: "1.5.0", to: "2.0.0", old: []string{"h1:gone", "zh:gone"}, want: hashesOf("2.0.0", true, builtFor["2.0.0"]...)},
		"dropped":         {from: "1.0.0", to: "3.0.0", old: hashesOf("1.0.0", true, both...), refusal: "covers darwin_arm64"},
		"mirror":          {fromMirror: true, from: "1.0.0", to: "2.0.0", old: hashesOf("1.0.0", false, both...), want: hashesOf("2.0.0", false, both...)},
		"mirror, dropped": {fromMirror: true, from: "1.0.0", to: "3.0.0", old: hashesOf("1.0.0", false, both...), refusal: "covers darwin_arm64"},
		"mirror, partial": {fromMirror: true, from: "1.0.0", to: "2.0.0", old: append(hashesOf("1.0.0", true), "zh:other"), refusal: "1 checksum"},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := manyPlatforms(t)
			if test.fromMirror {
				c = catalog(t, Options{Mirror: mirror, Platform: "linux_amd64"})
			}
			got, err := rehash(t, Hasher{Catalog: c, Download: true}, tofuSample, test.from, test.to, test.old)
			if test.refusal != "" {
				wantError(t, err, test.refusal)
			} else if diff := cmp.Diff(test.want, got); err != nil || diff != "" {
				t.Error(err, diff)
			}
		})
	}
}

func TestHashesDownloadOnlyWhatTheyMust(t *testing.T) {
	c, downloads := manyPlatforms(t)
	old := hashesOf("1.0.0", true, "linux_amd64", "darwin_arm64")
	if _, err := rehash(t, Hasher{Catalog: c}, tofuSample, "1.0.0", "2.0.0", old); !errors.Is(err, ErrNeedsDownload) || downloads() != nil {
		t.Errorf("got %v after downloading %q", err, downloads())
	}
	must(rehash(t, Hasher{Catalog: c, Download: true}, tofuSample, "1.0.0", "2.0.0", old))
	want := []string{"1.0.0 darwin_arm64", "1.0.0 linux_amd64", "2.0.0 darwin_arm64", "2.0.0 linux_amd64"}
	if diff := cmp.Diff(want, downloads()); diff != "" {
		t.Error(diff)
	}
}

func TestHashesFromEachKindOfSource(t *testing.T) {
	eachRemote(t, func(t *testing.T, r remote) {
		build := install(t, r.Catalog, r.provider, one)
		want := []string{must(dirhash.HashDir(build.Dir, "", dirhash.Hash1))}
		if !r.Mirrored(r.provider) {
			want = append(want, zipScheme+build.entry.ZipSum())
		}
		before := must(os.ReadDir(r.cache.Dir()))
		got, err := rehash(t, Hasher{Catalog: r.Catalog}, r.provider, "1.0.0", "1.0.0", want)
		if err != nil || slices.ContainsFunc(want, func(hash string) bool { return !slices.Contains(got, hash) }) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
		if after := must(os.ReadDir(r.cache.Dir())); len(after) != len(before) {
			t.Errorf("the cache now has %q", after)
		}
	})
}
