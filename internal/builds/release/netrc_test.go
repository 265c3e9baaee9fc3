package release

import (
	"errors"
	"net/http"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	rt "github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

func useNetrc(t *testing.T, text string) {
	t.Setenv("NETRC", write(filepath.Join(t.TempDir(), "my netrc"), []byte(text), 0o600))
}

func TestNetrcLoginGoesWithZipsOnly(t *testing.T) {
	eachRemote(t, func(t *testing.T, r remote) {
		r.server.SetFault(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
			user, password, sent := req.BasicAuth()
			isZip := strings.HasSuffix(req.URL.Path, ".zip")
			switch {
			case !isZip && sent:
				t.Errorf("the login went to %s", req.URL)
			case isZip && user+":"+password != "me:hunter2":
				w.WriteHeader(http.StatusUnauthorized)
			default:
				next.ServeHTTP(w, req)
			}
		})
		for text, want := range map[string]string{
			"machine example.com login me password hunter2":                "give one for " + r.server.Host + " in your netrc",
			"machine " + r.server.Host + " login me password hunter3":      "401",
			"machine " + r.server.Host + " login me\npassword two hunter2": "line 2 of",
		} {
			useNetrc(t, text)
			_, err := r.Install(t.Context(), r.provider, one)
			wantError(t, err, want)
			if err == nil || strings.Contains(err.Error(), "hunter") || errors.Is(err, ErrNoBuild) {
				t.Errorf("got %v", err)
			}
		}
		useNetrc(t, "machine "+r.server.Host+" login me password hunter2")
		install(t, r.Catalog, r.provider, one)
	})
}

func TestBrokenNetrcDoesNotStopAnOpenDownload(t *testing.T) {
	useNetrc(t, "nonsense")
	install(t, viaMirror(t, rt.Config{}).Catalog, sample, one)
}

func TestWithNetrc(t *testing.T) {
	const plain = "# mine\nmachine a.example login me password p@ss\nmachine a.example:8443 login port password x\n"
	for _, tc := range []struct{ netrc, url, want string }{
		{plain, "https://a.example/z", "https://me:p%40ss@a.example/z"},
		{"\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), "https://a.example/z", "https://me:p%40ss@a.example/z"},
		{plain, "https://a.example:8443/z", "https://port:x@a.example:8443/z"},
		{plain, "https://a.example:9/z", "https://a.example:9/z"},
		{plain, "https://b.a.example/z", "https://b.a.example/z"},
		{plain, "https://own:y@a.example/z", "https://own:y@a.example/z"},
		{plain + "default login any password z", "https://b.example/z", "https://any:z@b.example/z"},
	} {
		useNetrc(t, tc.netrc)
		if got, err := withNetrc(must(url.Parse(tc.url))); err != nil || got.String() != tc.want {
			t.Errorf("%s with %q: got %s and %v", tc.url, tc.netrc, got, err)
		}
	}

	home, name := t.TempDir(), ".netrc"
	if runtime.GOOS == "windows" {
		name = "_netrc"
	}
	t.Setenv("NETRC", "")
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	zip := must(url.Parse("https://a.example/z"))
	if got, err := withNetrc(zip); err != nil || got.User != nil {
		t.Errorf("without a file, got %s and %v", got, err)
	}
	write(filepath.Join(home, name), []byte(plain), 0o600)
	if got, err := withNetrc(zip); err != nil || got.User.Username() != "me" {
		t.Errorf("from the home directory, got %s and %v", got, err)
	}
}
