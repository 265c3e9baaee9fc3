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
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/testbed"
	rt "github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

const lockedExecutable = "terraform-provider-sample_v1.0.0"

// A sampleBuild is a package of one file, which holds this text.
type sampleBuild string

const genuine, altered sampleBuild = "genuine", "altered"

func (b sampleBuild) zip() []byte {
	var out bytes.Buffer
	z := zip.NewWriter(&out)
	must(io.WriteString(must(z.Create(lockedExecutable)), string(b)))
	check(z.Close())
	return out.Bytes()
}

func (b sampleBuild) zh() string { return fmt.Sprintf("zh:%x", sha256.Sum256(b.zip())) }

func (b sampleBuild) h1() string { return h1Of(lockedExecutable, []byte(b)) }

func (b sampleBuild) unpackInto(mirror string) string {
	return write(filepath.Join(mirror, sample.String(), "1.0.0", NativePlatform, lockedExecutable), []byte(b), 0o700)
}

func writeLock(dir string, hashes ...string) {
	list := ""
	if len(hashes) > 0 {
		list = `hashes = ["` + strings.Join(hashes, `", "`) + `"]`
	}
	text := fmt.Sprintf("provider %q {\nversion = \"1.0.0\"\n%s\n}\n", sample, list)
	write(filepath.Join(dir, tflang.LockFileName), []byte(text), 0o600)
}

// installedText returns what the installed executable holds, or "refused".
func installedText(t *testing.T, c *Catalog) string {
	t.Helper()
	build, err := c.Install(t.Context(), sample, one)
	if err == nil {
		defer build.Release()
		return string(must(os.ReadFile(build.Path)))
	}
	if errors.Is(err, ErrNoBuild) || !strings.Contains(err.Error(), "none of the checksums in the lock file") {
		t.Fatalf("got %v", err)
	}
	return "refused"
}

func TestLockedBuildIsRefusedAsInitRefusesIt(t *testing.T) {
	if runtime.GOOS != "linux" {
		testbed.Skip(t, "this test needs Linux, as Terraform reads SSL_CERT_FILE only there")
	}
	terraform := testbed.NeedTerraform(t)
	unpacked, packed, linked := t.TempDir(), t.TempDir(), t.TempDir()
	file := genuine.unpackInto(unpacked)
	write(filepath.Join(packed, sample.String(), "terraform-provider-sample_1.0.0_"+NativePlatform+".zip"), genuine.zip(), 0o600)
	link := genuine.unpackInto(linked)
	check(errors.Join(os.Remove(link), os.Symlink(file, link)))
	network := must(rt.NetworkMirror(rt.Config{Products: []rt.Product{{Type: "sample", Executable: file, Versions: []string{"1.0.0"}}}}))
	t.Cleanup(network.Close)

	for source, method := range map[string]string{
		"unpacked": fmt.Sprintf("filesystem_mirror { path = %q }", unpacked),
		"packed":   fmt.Sprintf("filesystem_mirror { path = %q }", packed),
		"linked":   fmt.Sprintf("filesystem_mirror { path = %q }", linked),
		"network":  fmt.Sprintf("network_mirror { url = %q }", network.URL+"/"),
	} {
		for name, c := range map[string]struct {
			hashes []string
			// installed is what an earlier init has left.
			installed sampleBuild
			refusedBy string
		}{
			"no hashes":             {},
			"an unknown scheme":     {hashes: []string{"h9:x"}},
			"its h1":                {hashes: []string{altered.zh(), genuine.h1()}},
			"its zh":                {hashes: []string{genuine.zh()}, refusedBy: "network"}, // whose zip is another
			"another zh":            {hashes: []string{altered.zh()}, refusedBy: "packed network"},
			"its zh, another h1":    {hashes: []string{genuine.zh(), altered.h1()}, refusedBy: "unpacked linked network"},
			"another platform's h1": {hashes: []string{altered.h1()}, refusedBy: source},
			"installed already":     {hashes: []string{altered.h1()}, installed: altered},
			"installed and altered": {hashes: []string{genuine.h1()}, installed: altered},
		} {
			t.Run(source+"/"+name, func(t *testing.T) {
				t.Setenv("TF_DATA_DIR", "")
				t.Setenv("TF_PLUGIN_CACHE_DIR", "")
				dir := t.TempDir()
				write(filepath.Join(dir, "main.tf"), []byte(`provider "sample" {}`), 0o600)
				writeLock(dir, c.hashes...)
				if c.installed != "" {
					c.installed.unpackInto(filepath.Join(dir, ".terraform", "providers"))
				}
				cli := cliConfig(t, false, "provider_installation {\n"+method+"\n}")
				got := installedText(t, catalog(t, Options{ConfigDir: dir, CLI: cli}, network))

				cmd := exec.CommandContext(t.Context(), terraform, "-chdir="+dir, "init", "-no-color")
				cmd.Env = append(os.Environ(), "SSL_CERT_FILE="+network.CAFile, "CHECKPOINT_DISABLE=1")
				output, err := cmd.CombinedOutput()
				want := "refused"
				if err == nil {
					pkg := filepath.Join(dir, ".terraform", "providers", sample.String(), "1.0.0", NativePlatform)
					want = string(must(os.ReadFile(filepath.Join(pkg, lockedExecutable))))
				}
				refused := strings.Contains(" "+c.refusedBy+" ", " "+source+" ")
				if got != want || refused != (got == "refused") {
					t.Errorf("got %s, and init %s:\n%s", got, want, output)
				}
			})
		}
	}
}

func TestLockedBuildFromTheCache(t *testing.T) {
	var served atomic.Value
	var downloads atomic.Int64
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch filepath.Base(r.URL.Path) {
		case "index.json":
			must(io.WriteString(w, `{"versions":{"1.0.0":{}}}`))
		case "1.0.0.json":
			must(fmt.Fprintf(w, `{"archives":{%q:{"url":"p.zip"}}}`, NativePlatform))
		default:
			downloads.Add(1)
			must(w.Write(served.Load().(sampleBuild).zip()))
		}
	}))
	t.Cleanup(mirror.Close)
	store := catalog(t, Options{}).cache
	expect := func(source sampleBuild, want string, wantDownloads int64, hashes ...string) {
		t.Helper()
		served.Store(source)
		downloads.Store(0)
		dir := t.TempDir()
		writeLock(dir, hashes...)
		c := must(New(store, Options{Mirror: mirror.URL, ConfigDir: dir}))
		for range 2 {
			if got := installedText(t, c); got != want || downloads.Load() != wantDownloads {
				t.Errorf("got %s in %d downloads, want %s in %d", got, downloads.Load(), want, wantDownloads)
			}
		}
	}
	expect(altered, "refused", 1, genuine.h1(), genuine.zh())
	expect(altered, "altered", 0)
	expect(altered, "altered", 0, altered.h1())
	expect(altered, "altered", 0, altered.zh())
	expect(altered, "refused", 1, genuine.zh())
	// The source has been put right, and the cache still has the other build.
	expect(genuine, "genuine", 1, genuine.zh())
	expect(genuine, "genuine", 0, genuine.zh())

	// Earlier releases kept no checksum of the zip.
	for _, file := range must(filepath.Glob(filepath.Join(store.Dir(), "builds", "*", "zip.sha256"))) {
		check(os.Remove(file))
	}
	expect(altered, "altered", 0, altered.h1(), altered.zh())
	expect(altered, "altered", 1, altered.zh())
	expect(altered, "altered", 0, altered.zh())
}

func TestOlderLockFile(t *testing.T) {
	mirror, dir := t.TempDir(), t.TempDir()
	genuine.unpackInto(mirror)
	older := tflang.LockEntry{Version: one, Hashes: []string{altered.h1()}}

	c := catalog(t, Options{Mirror: mirror, ConfigDir: dir})
	c.HoldTo(sample, older, "HEAD")
	_, err := c.Install(t.Context(), sample, one)
	wantError(t, err, "the lock file of HEAD")

	writeLock(dir, genuine.h1())
	c = catalog(t, Options{Mirror: mirror, ConfigDir: dir})
	c.HoldTo(sample, older, "HEAD")
	if got := installedText(t, c); got != "genuine" {
		t.Errorf("the present lock file must decide, and the build was %s", got)
	}
}
