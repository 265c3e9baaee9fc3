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

	rt "github.com/tfbisect/tfbisect/internal/release/releasetest"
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
		"site, no signature":       {viaSite, ".sig", rt.Status(404), "404"},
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
			if errors.Is(err, ErrNoBuild) || len(r.server.Downloads()) > 0 {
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
	install(t, r.Catalog, sample, one)
}

func TestKeys(t *testing.T) {
	r := viaRegistry(t, rt.Config{ExpiredKey: true})
	install(t, r.Catalog, r.provider, one)

	r = viaSite(t, rt.Config{ExpiredKey: true})
	_, err := r.Install(t.Context(), sample, one)
	wantError(t, err, "key expired")

	s := serve(t, rt.Site, rt.Config{})
	_, err = catalog(t, Options{ReleasesURL: s.URL}).Install(t.Context(), sample, one)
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
		wantEmpty(t, c.cache)
	}
}
