package versions

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

func TestLockedBefore(t *testing.T) {
	testbed.NeedGit(t)
	const lockFile = "my env/" + tflang.LockFileName
	lock := func(v string) string {
		return fmt.Sprintf("provider \"registry.terraform.io/acme/a\" {\r\n  version = %q\r\n}\r\n", v)
	}
	root := t.TempDir()
	repo := testbed.NewGit(root)
	for _, text := range []string{lock("1.1.0"), "\ufeff" + lock("1.3.0"), "<<<<<<< HEAD", lock("1.9.0")} {
		repo.Commit("Lock", map[string]string{lockFile: text})
	}
	repo.Run("rm", "-q", lockFile)
	repo.Commit("Unlock", map[string]string{"README": ""})
	repo.Commit("Lock", map[string]string{lockFile: lock("1.5.0")})
	shallow, outside := filepath.Join(t.TempDir(), "clone"), t.TempDir()
	repo.Run("clone", "-q", "--depth=1", "file://"+filepath.ToSlash(root), shallow)
	if err := os.WriteFile(filepath.Join(outside, tflang.LockFileName), []byte(lock("1.5.0")), 0o600); err != nil {
		t.Fatal(err)
	}
	if repo.Err != nil {
		t.Fatal(repo.Err)
	}

	module := filepath.Join(root, "my env")
	for _, c := range []struct{ name, dir, provider, start, want string }{
		{"an upgrade that is not committed", module, "acme/a", "2.0.0", "1.5.0"},
		{"past a removal, a rollback and a conflict", module, "acme/a", "1.5.0", "1.3.0"},
		{"nothing older", module, "acme/a", "1.1.0", ""},
		{"another provider", module, "acme/b", "2.0.0", ""},
		{"no lock file", root, "acme/a", "2.0.0", ""},
		{"shallow", filepath.Join(shallow, "my env"), "acme/a", "1.5.0", ""},
		{"no repository", outside, "acme/a", "2.0.0", ""},
	} {
		got, start := "", version.Must(version.NewVersion(c.start))
		if entry, found := LockedBefore(t.Context(), c.dir, tfaddr.MustParseProviderSource(c.provider), start); found {
			got = entry.Version.String()
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
