package release

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	rt "github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

func TestUntrustedReleaseIsNeverDownloaded(t *testing.T) {
	otherSum := rewrite(func(body string) string {
		return regexp.MustCompile(`\b[0-9a-f]{64}\b`).ReplaceAllString(body, strings.Repeat("0", 64))
	})
	for name, tc := range map[string]struct {
		via    func(*testing.T, rt.Config) remote
		suffix string
		fault  rt.Fault
		want   string
	}{
		"site, bad signature":      {viaSite, ".sig", rt.Corrupt, "signature"},
		"site, no signature":       {viaSite, ".sig", rt.Status(404), "is missing"},
		"site, altered sums":       {viaSite, "SUMS", otherSum, "signature"},
		"site, another version":    {viaSite, "1.0.0/index.json", replace("1.0.0", "2.0.0"), "2.0.0"},
		"site, empty entry":        {viaSite, "sample/index.json", replace(`"versions":{`, `"versions":{"3.0.0":null,`), "empty entry"},
		"site, unsigned file":      {viaSite, "1.0.0/index.json", replace(`"filename":"`, `"filename":"x`), "checksum"},
		"registry, bad signature":  {viaRegistry, ".sig", rt.Corrupt, "signature"},
		"registry, altered sums":   {viaRegistry, "", otherSum, "signature"},
		"registry, differing sums": {viaRegistry, runtime.GOARCH, otherSum, "disagree"},
		"registry, no key":         {viaRegistry, runtime.GOARCH, replace("signing_keys", "x"), "no key"},
		"registry, local file":     {viaRegistry, runtime.GOARCH, replace(`"download_url":"`, `"download_url":"file://`), "not http"},
	} {
		t.Run(name, func(t *testing.T) {
			r := tc.via(t, rt.Config{})
			r.server.SetFault(rt.On(tc.suffix, rt.Always, tc.fault))
			_, err := r.Install(t.Context(), r.provider, one)
			wantError(t, err, tc.want)
			// A fault in the listing concerns every release, and the others just this one.
			ofOneRelease := errors.Is(err, ErrNoBuild) || errors.Is(err, ErrOutOfReach)
			if ofOneRelease == (tc.suffix == "sample/index.json") || len(r.server.Downloads()) > 0 {
				t.Errorf("downloads %v, error %v", r.server.Downloads(), err)
			}
			wantEmpty(t, r.cache)
		})
	}
}

func TestMirrorHashes(t *testing.T) {
	r := viaMirror(t, rt.Config{})
	r.server.SetFault(rt.On(".json", rt.Always, replace("h1:", "h1:x")))
	_, err := r.Install(t.Context(), sample, one)
	wantError(t, err, "checksum mismatch")
	r.server.SetFault(rt.On(".json", rt.Always, replace("hashes", "x")))
	install(t, r.Catalog, sample, ver("2.0.0"))
}

func TestBadChecksumMakesOneReleaseUntestable(t *testing.T) {
	eachRemote(t, func(t *testing.T, r remote) {
		r.server.SetFault(rt.On(".zip", rt.Always, rt.Corrupt))
		for range 2 {
			_, err := r.Install(t.Context(), r.provider, one)
			wantError(t, err, "checksum mismatch")
			if n := r.server.Downloads()["sample 1.0.0"]; !errors.Is(err, ErrOutOfReach) || n != 2 {
				t.Errorf("%d downloads in all, and the error %v", n, err)
			}
		}
		wantEmpty(t, r.cache)

		r.server.SetFault(rt.On(".zip", 1, rt.Corrupt))
		if b := install(t, r.Catalog, r.provider, ver("2.0.0")); !bytes.Equal(must(os.ReadFile(b.Path)), content) {
			t.Error("the retry gave other bytes")
		}
	})
}

func TestDamagedSignatureIsFetchedAgain(t *testing.T) {
	for _, via := range []func(*testing.T, rt.Config) remote{viaSite, viaRegistry} {
		for _, suffix := range []string{".sig", "SUMS"} {
			r := via(t, rt.Config{})
			r.server.SetFault(rt.On(suffix, 1, rt.Corrupt))
			if b := install(t, r.Catalog, r.provider, one); !bytes.Equal(must(os.ReadFile(b.Path)), content) {
				t.Errorf("after a damaged %s, the retry gave other bytes", suffix)
			}

			// An outage says nothing about the release.
			r.server.SetFault(rt.On(suffix, rt.Always, rt.Status(503)))
			if _, err := r.Install(t.Context(), r.provider, ver("2.0.0")); err == nil || errors.Is(err, ErrNoBuild) {
				t.Errorf("with no %s to be had, got %v", suffix, err)
			}
		}
	}
}

func TestMirrorsExecutableMustBeNamedForItsVersion(t *testing.T) {
	for _, tc := range []struct {
		version, suffix string
		runs            bool
	}{
		{"1.2.0", "_v1.2.0", true},
		{"1.2.0", "_v1.2.0_x5.exe", true},
		{"1.2.0", "_v1.2.0.exe", true},
		{"1.2.0", "_1.2.0_linux_amd64", true},
		{"1.2.0", "_v1.2.0+local", true},
		{"1.2.0-RC1", "_v1.2.0-rc1_x5", true},
		{"1.2.0", "", true},
		{"1.2.0", "_v1", true},
		{"1.2.0", "_v1.1.0", false},
		{"1.2.0", "_1.20.0_x5.exe", false},
		{"1.2.0", "_v1.2.0-rc1", false},
		{"1.2.0-rc1", "_v1.2.0", false},
	} {
		file := "terraform-provider-sample" + tc.suffix
		plain, packed := t.TempDir(), t.TempDir()
		write(filepath.Join(plain, sample.String(), tc.version, NativePlatform, file), nil, 0o755)
		zipName := "terraform-provider-sample_" + tc.version + "_" + NativePlatform + ".zip"
		write(filepath.Join(packed, sample.String(), zipName), zipOf(file), 0o644)
		for _, mirror := range []string{plain, packed} {
			b, err := catalog(t, Options{Mirror: mirror}).Install(t.Context(), sample, ver(tc.version))
			if err == nil {
				b.Release()
			}
			refused := errors.Is(err, ErrNoBuild) && strings.Contains(err.Error(), `another version: "`+file)
			if tc.runs && err != nil || !tc.runs && !refused {
				t.Errorf("%s as %s: got %v", file, tc.version, err)
			}
		}
	}
}

func TestKeys(t *testing.T) {
	r := viaRegistry(t, rt.Config{ExpiredKey: true})
	install(t, r.Catalog, r.provider, one)

	r = viaSite(t, rt.Config{ExpiredKey: true})
	install(t, r.Catalog, r.provider, one)

	s := serve(t, rt.Site, rt.Config{})
	_, err := catalog(t, Options{ReleasesURL: s.URL}).Install(t.Context(), sample, one)
	wantError(t, err, "--releases-key")

	saved := "\ufeff" + strings.ReplaceAll(string(must(os.ReadFile(s.KeyFile))), "\n", "\r\n")
	install(t, catalog(t, Options{ReleasesURL: s.URL, ReleasesKeyFile: write(filepath.Join(t.TempDir(), "key"), []byte(saved), 0o600)}), sample, one)
}

func TestOnlyOpenTofusRegistryMayBeUnsigned(t *testing.T) {
	s := serve(t, rt.Registry, rt.Config{})
	s.SetFault(rt.On(runtime.GOARCH, rt.Always, replace("signing_keys", "x")))
	for _, tc := range []struct {
		host, enforce string
		tofu, ok      bool
	}{
		{"registry.opentofu.org", "", true, true}, {"registry.opentofu.org", "true", true, false},
		{"registry.opentofu.org", "", false, false}, {"example.com", "", true, false},
	} {
		t.Setenv("OPENTOFU_ENFORCE_GPG_VALIDATION", tc.enforce)
		cli := cliConfig(t, tc.tofu, fmt.Sprintf(`host %q { services = { "providers.v1" = "%s/v1/providers/" } }`, tc.host, s.URL))
		b, err := catalog(t, Options{CLI: cli}, s).Install(t.Context(), tfaddr.MustParseProviderSource(tc.host+"/hashicorp/sample"), one)
		if (err == nil) != tc.ok {
			t.Errorf("%+v: %v", tc, err)
		} else if tc.ok {
			b.Release()
		}
	}
}

func TestTokenGoesToTheAPIOnly(t *testing.T) {
	r := viaRegistry(t, rt.Config{})
	elsewhere := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "" {
			t.Error("the token followed a redirect")
		}
		_, _ = fmt.Fprintf(w, `{"providers.v1": "%s/v1/providers/"}`, r.server.URL)
	}))
	defer elsewhere.Close()
	r.server.SetFault(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if strings.HasPrefix(req.URL.Path, "/terraform-provider-") && req.Header.Get("Authorization") != "" {
			t.Errorf("the token went to %s", req.URL)
		}
		if strings.HasPrefix(req.URL.Path, "/.well-known") {
			http.Redirect(w, req, elsewhere.URL, http.StatusFound)
			return
		}
		next.ServeHTTP(w, req)
	})
	install(t, r.Catalog, r.provider, one)

	_, err := catalog(t, Options{}).List(t.Context(), r.provider)
	wantError(t, err, "certificate authority")
}

func TestHostileZips(t *testing.T) {
	const binary = "terraform-provider-sample_v1.0.0"
	raw := func(mode fs.FileMode, size uint64) []byte {
		var out bytes.Buffer
		z, h := zip.NewWriter(&out), &zip.FileHeader{Name: binary, CompressedSize64: 4, UncompressedSize64: size}
		h.SetMode(mode)
		must(must(z.CreateRaw(h)).Write([]byte("/etc")))
		check(z.Close())
		return out.Bytes()
	}
	for _, tc := range []struct {
		want string
		zip  []byte
	}{
		{"leads out", zipOf(binary, "../../../../escaped")},
		{"leads out", zipOf(binary, `..\escaped`)},
		{"leads out", zipOf(binary, filepath.Join(t.TempDir(), "escaped"))},
		{"cannot be used", zipOf(binary, binary)},
		{"a link", raw(fs.ModeSymlink, 4)},
		{"limit of 4.0 GB", raw(0o700, maxUnpacked+1)},
		{"not a valid zip", raw(0o700, 2)},
		{"unexpected EOF", raw(0o700, 8)},
		{"not a valid zip", []byte("<html>")},
		{"holds no terraform-provider-sample", zipOf("README", "terraform-provider-samples")},
	} {
		mirror := t.TempDir()
		write(filepath.Join(mirror, sample.String(), "terraform-provider-sample_1.0.0_"+NativePlatform+".zip"), tc.zip, 0o600)
		c := catalog(t, Options{Mirror: mirror})
		_, err := c.Install(t.Context(), sample, one)
		wantError(t, err, tc.want)
		if !errors.Is(err, ErrNoBuild) && !errors.Is(err, ErrOutOfReach) {
			t.Errorf("%v would end the search", err)
		}
		wantEmpty(t, c.cache)
	}
}
