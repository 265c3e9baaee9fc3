package release

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	rt "github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

// h1Of is the hash of a package of one file.
func h1Of(file string, data []byte) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(data), file))
	return "h1:" + base64.StdEncoding.EncodeToString(sum[:])
}

// lockFor writes a lock file for a package of one file, and for the one that the servers have.
func lockFor(dir, locked, file string, data []byte) {
	write(filepath.Join(dir, tflang.LockFileName), fmt.Appendf(nil,
		"provider %q {\n  version = %q\n  hashes = [\"zh:00\", %q, %q]\n}\n",
		sample, locked, h1Of(file, data), h1Of(lockedExecutable, content)), 0o600)
}

func TestInstalledBuilds(t *testing.T) {
	const file, usual = "terraform-provider-sample_v1.0.0_x5.exe", ".terraform/providers"
	own := []byte("the user's own copy")
	s := serve(t, rt.Site, rt.Config{})
	for _, c := range []struct {
		name, root string
		change     func(t *testing.T, o *Options, pkg string)
		used       bool
	}{
		{name: "by init", root: usual, used: true},
		{"in TF_DATA_DIR", "data/providers", func(t *testing.T, _ *Options, _ string) {
			t.Setenv("TF_DATA_DIR", "data")
		}, true},
		{"in the plugin cache", "plugins", func(_ *testing.T, o *Options, _ string) {
			o.CLI.PluginCacheDir = filepath.Join(o.ConfigDir, "plugins")
		}, true},
		{"altered", usual, func(_ *testing.T, _ *Options, pkg string) {
			write(filepath.Join(pkg, file), []byte("another"), 0o700)
		}, false},
		{"with a file more", usual, func(_ *testing.T, _ *Options, pkg string) {
			write(filepath.Join(pkg, "more"), nil, 0o600)
		}, false},
		{"without hashes", usual, func(_ *testing.T, o *Options, _ string) {
			write(filepath.Join(o.ConfigDir, tflang.LockFileName),
				fmt.Appendf(nil, `provider %q { version = "1.0.0" }`, sample), 0o600)
		}, false},
		{"locked to another release", usual, func(_ *testing.T, o *Options, _ string) {
			lockFor(o.ConfigDir, "2.0.0", file, own)
		}, false},
		{"named for another release", usual, func(_ *testing.T, o *Options, pkg string) {
			const other = "terraform-provider-sample_v2.0.0.exe"
			check(os.Rename(filepath.Join(pkg, file), filepath.Join(pkg, other)))
			lockFor(o.ConfigDir, "1.0.0", other, own)
		}, false},
		{"for a recording", usual, func(t *testing.T, o *Options, _ string) {
			t.Chdir(o.ConfigDir)
			o.ConfigDir = ""
		}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("TF_DATA_DIR", "")
			o := Options{ReleasesURL: s.URL, ReleasesKeyFile: s.KeyFile, ConfigDir: t.TempDir(), CLI: cliConfig(t, false, "")}
			pkg := filepath.Join(o.ConfigDir, c.root, sample.String(), "1.0.0", NativePlatform)
			write(filepath.Join(pkg, file), own, 0o700)
			lockFor(o.ConfigDir, "1.0.0", file, own)
			if c.change != nil {
				c.change(t, &o, pkg)
			}
			first, want := catalog(t, o), map[bool][]byte{true: own, false: content}[c.used]
			if first.Ready(sample, one) != c.used || !bytes.Equal(must(os.ReadFile(install(t, first, sample, one).Path)), want) {
				t.Errorf("the user's copy must be used: %v", c.used)
			}

			o.ConfigDir = t.TempDir()
			if b := install(t, must(New(first.cache, o)), sample, one); !bytes.Equal(must(os.ReadFile(b.Path)), content) {
				t.Error("another configuration got the user's copy")
			}
		})
	}
}
