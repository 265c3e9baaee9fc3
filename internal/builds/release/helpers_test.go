package release

import (
	"archive/zip"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/terraform/cliconfig"
	"github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

var (
	sample  = tfaddr.MustParseProviderSource("hashicorp/sample")
	one     = ver("1.0.0")
	content = func() []byte {
		data := make([]byte, 600_000)
		must(rand.NewChaCha8([32]byte{}).Read(data))
		return data
	}()
)

func TestMain(m *testing.M) {
	check(os.Setenv("NETRC", os.DevNull)) // not the developer's own
	m.Run()
}

func ver(text string) *version.Version { return must(version.NewVersion(text)) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func write(path string, data []byte, mode os.FileMode) string {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.WriteFile(path, data, mode))
	return path
}

// zipOf packs entries that hold their own names.
func zipOf(names ...string) []byte {
	var out bytes.Buffer
	z := zip.NewWriter(&out)
	for _, name := range names {
		if w := must(z.Create(name)); !strings.HasSuffix(name, "/") {
			must(w.Write([]byte(name)))
		}
	}
	check(z.Close())
	return out.Bytes()
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

// listing writes the releases of p in a line, with "!" after those that are unusable.
func listing(t *testing.T, c *Catalog, p tfaddr.Provider) string {
	t.Helper()
	releases, err := c.List(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	var words []string
	for _, r := range releases {
		words = append(words, r.Version.String()+strings.Repeat("!", min(1, len(r.Unusable))))
	}
	return strings.Join(words, " ")
}

func install(t *testing.T, c *Catalog, p tfaddr.Provider, v *version.Version) *Build {
	t.Helper()
	b, err := c.Install(t.Context(), p, v)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Release)
	return b
}

func serve(t *testing.T, start func(releasetest.Config) (*releasetest.Server, error), config releasetest.Config) *releasetest.Server {
	binary := write(filepath.Join(t.TempDir(), "binary"), content, 0o700)
	config.Products = []releasetest.Product{
		{Type: "sample", Executable: binary, Versions: []string{"2.0.0-rc10", "1.0.0", "2.0.0", "2.0.0-rc9", "0.9.0"}, OtherPlatform: []string{"0.9.0"}, OldProtocol: []string{"2.0.0-rc9"}},
		{Binaries: map[string]string{"1.0.0": binary}},
	}
	s := must(start(config))
	t.Cleanup(s.Close)
	return s
}

func cliConfig(t *testing.T, tofu bool, text string) *cliconfig.Config {
	t.Setenv("TF_CLI_CONFIG_FILE", write(filepath.Join(t.TempDir(), "cli.tfrc"), []byte(text), 0o600))
	return must(cliconfig.Load(tofu, nil))
}

// catalog makes a catalog that does not pause between retries and can reach only loopback.
func catalog(t *testing.T, opts Options, trusted ...*releasetest.Server) *Catalog {
	c := must(New(must(cache.Open(t.TempDir(), 0)), opts))
	c.web.Pause = time.Microsecond
	roots := x509.NewCertPool()
	for _, s := range trusted {
		roots.AppendCertsFromPEM(must(os.ReadFile(s.CAFile)))
	}
	transport := c.web.Transport
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	transport.Proxy = func(r *http.Request) (*url.URL, error) {
		if !net.ParseIP(r.URL.Hostname()).IsLoopback() {
			t.Errorf("tried to reach %s", r.URL)
			return nil, fmt.Errorf("%s is not loopback", r.URL.Host)
		}
		return nil, nil
	}
	return c
}

// remote is a catalog and the server from which it gets provider.
type remote struct {
	*Catalog
	server   *releasetest.Server
	provider tfaddr.Provider
}

func viaSite(t *testing.T, config releasetest.Config) remote {
	s := serve(t, releasetest.Site, config)
	return remote{catalog(t, Options{ReleasesURL: s.URL + "/", ReleasesKeyFile: s.KeyFile}), s, sample}
}

func viaRegistry(t *testing.T, config releasetest.Config) remote {
	config.Token = "secret"
	s := serve(t, releasetest.Registry, config)
	cli := cliConfig(t, false, fmt.Sprintf(`credentials %q { token = "secret" }`, s.Host))
	return remote{catalog(t, Options{CLI: cli}, s), s, tfaddr.MustParseProviderSource(s.Host + "/acme/sample")}
}

func viaMirror(t *testing.T, config releasetest.Config) remote {
	config.Token = "secret"
	s := serve(t, releasetest.NetworkMirror, config)
	cli := cliConfig(t, false, fmt.Sprintf(`credentials %q { token = "secret" }`, s.Host))
	return remote{catalog(t, Options{Mirror: s.URL, CLI: cli}, s), s, sample}
}

func eachRemote(t *testing.T, test func(*testing.T, remote)) {
	for name, via := range map[string]func(*testing.T, releasetest.Config) remote{"site": viaSite, "registry": viaRegistry, "mirror": viaMirror} {
		t.Run(name, func(t *testing.T) { test(t, via(t, releasetest.Config{})) })
	}
}

// rewrite edits the body of an answer.
func rewrite(edit func(string) string) releasetest.Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body := &capture{ResponseWriter: w}
		next.ServeHTTP(body, r)
		_, _ = w.Write([]byte(edit(body.text.String())))
	}
}

type capture struct {
	http.ResponseWriter
	text bytes.Buffer
}

func (c *capture) Write(p []byte) (int, error) { return c.text.Write(p) }

func replace(from, to string) releasetest.Fault {
	return rewrite(func(body string) string { return strings.ReplaceAll(body, from, to) })
}
