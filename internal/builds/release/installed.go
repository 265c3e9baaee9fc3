package release

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// installed returns the user's own copy of a release, from `init` or the plugin cache, or nil if there is none that
// the lock file vouches for. It is run where it is and never enters the cache: a lock file speaks for its own
// configuration only, and may have come with the build from a stranger's repository.
func (c *Catalog) installed(p tfaddr.Provider, v *version.Version) *Build {
	c.product(p).readLock()
	c.mu.Lock()
	find := c.vouched[releaseID{p, v.String()}]
	c.mu.Unlock()
	if find == nil {
		return nil
	}
	return find()
}

// Vouch lets the user's own copy of a release be used if it has one of the entry's hashes.
// The entry must be from the configuration's lock file, as that is or as it once was.
func (c *Catalog) Vouch(p tfaddr.Provider, locked tflang.LockEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if id := (releaseID{p, locked.Version.String()}); c.vouched[id] == nil && c.opts.ConfigDir != "" {
		c.vouched[id] = sync.OnceValue(func() *Build { return c.findInstalled(p, locked) })
	}
}

// findInstalled looks for a locked release, and hashes what it finds.
func (c *Catalog) findInstalled(p tfaddr.Provider, locked tflang.LockEntry) *Build {
	roots := []string{filepath.Join(cmp.Or(c.opts.CLI.Env.Get("TF_DATA_DIR"), ".terraform"), "providers")}
	if c.opts.CLI.PluginCacheDir != "" {
		roots = append(roots, c.opts.CLI.PluginCacheDir)
	}
	for _, root := range roots {
		found := c.directoryAt(root).inPlace(p, locked.Version)
		if found == nil || checkName(found.Path, p, locked.Version) != nil {
			continue
		}
		// `init` links to a mirror or to the plugin cache rather than copy from it.
		dir, err := filepath.EvalSymlinks(found.Dir)
		if err == nil && len(locked.Hashes) > 0 && slices.Contains(locked.Hashes, c.filesHash(dir)) {
			return &Build{Path: filepath.Join(dir, filepath.Base(found.Path)), Dir: dir}
		}
	}
	return nil
}
