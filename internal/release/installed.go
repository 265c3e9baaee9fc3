package release

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/tfbisect/tfbisect/internal/tflang"
)

// installed returns the user's own copy of a release, from `init` or the plugin cache, or nil if there is none that
// the lock file vouches for. It is run where it is and never enters the cache: a lock file speaks for its own
// configuration only, and may have come with the build from a stranger's repository.
func (c *Catalog) installed(p tfaddr.Provider, v *version.Version) *Build {
	product := c.product(p)
	if locked, found := product.locked(); !found || Compare(locked.Version, v) != 0 {
		return nil
	}
	return product.installed()
}

// lockEntry returns what the configuration's lock file says of p.
func (c *Catalog) lockEntry(p tfaddr.Provider) (tflang.LockEntry, bool) {
	if c.opts.ConfigDir == "" {
		return tflang.LockEntry{}, false
	}
	text, err := tflang.ReadText(filepath.Join(c.opts.ConfigDir, tflang.LockFileName))
	if err != nil {
		return tflang.LockEntry{}, false
	}
	return tflang.FindLockEntry(text, p)
}

// findInstalled looks for the locked release of p, and hashes what it finds.
func (c *Catalog) findInstalled(p tfaddr.Provider) *Build {
	locked, _ := c.product(p).locked()
	roots := []string{filepath.Join(cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform"), "providers")}
	if c.opts.CLI.PluginCacheDir != "" {
		roots = append(roots, c.opts.CLI.PluginCacheDir)
	}
	for _, root := range roots {
		found := c.folderAt(root).inPlace(p, locked.Version)
		if found == nil || checkName(found.Path, p, locked.Version) != nil {
			continue
		}
		// `init` links to a mirror or to the plugin cache rather than copy from it.
		if dir, err := filepath.EvalSymlinks(found.Dir); err == nil && hasHash(dir, locked.Hashes) {
			return &Build{Path: filepath.Join(dir, filepath.Base(found.Path)), Dir: dir}
		}
	}
	return nil
}

// hasHash reports whether the "h1:" hash of an unpacked package is one of those given.
func hasHash(dir string, hashes []string) bool {
	if len(hashes) == 0 || !isPlainPackage(dir) {
		return false
	}
	sum, err := dirhash.HashDir(dir, "", dirhash.Hash1)
	return err == nil && slices.Contains(hashes, sum)
}

// isPlainPackage holds a folder to the rules for a zip. A link in it could lead to a file that never ends.
func isPlainPackage(dir string) bool {
	var files, size int64
	return filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		if files, size = files+1, size+info.Size(); !info.Mode().IsRegular() || files > maxFiles || size > maxUnpacked {
			return fs.ErrInvalid
		}
		return nil
	}) == nil
}
