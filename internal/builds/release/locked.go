package release

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// A lock file's hashes are of a package's files, or of its zip.
const (
	filesScheme = "h1:"
	zipScheme   = "zh:"
)

// noHash is in no lock file, whose text is UTF-8.
const noHash = "\xff"

// A lock is what a lock file demands of one release's build.
type lock struct {
	hashes []string
	// older names the lock file if it is not the configuration's present one.
	older string
	// fetchAnew is done once, if a build from the cache does not match.
	fetchAnew memo[bool]
}

// HoldTo makes Install refuse a build of the release that `terraform init` would refuse with an older lock file,
// which name describes. Where the configuration's own locks the same release, that one decides.
func (c *Catalog) HoldTo(p tfaddr.Provider, entry tflang.LockEntry, name string) {
	c.product(p).readLock()
	c.addLock(p, entry, name)
}

// readLock takes in what the configuration's lock file says of p.
func (c *Catalog) readLock(p tfaddr.Provider) {
	if c.opts.ConfigDir == "" {
		return
	}
	text, _ := tflang.ReadText(filepath.Join(c.opts.ConfigDir, tflang.LockFileName)) // there may be none
	if entry, found := tflang.FindLockEntry(text, p); found {
		c.addLock(p, entry, "")
	}
}

func (c *Catalog) addLock(p tfaddr.Provider, entry tflang.LockEntry, older string) {
	c.Vouch(p, entry)
	c.mu.Lock()
	defer c.mu.Unlock()
	if id := (releaseID{p, entry.Version.String()}); c.locks[id] == nil {
		c.locks[id] = &lock{hashes: entry.Hashes, older: older}
	}
}

// lockOf returns nil if any build of the release will do.
func (c *Catalog) lockOf(p tfaddr.Provider, v *version.Version) *lock {
	c.product(p).readLock()
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.locks[releaseID{p, v.String()}]
	if l == nil || !l.has(filesScheme) && !l.has(zipScheme) {
		return nil
	}
	return l
}

func (l *lock) has(scheme string) bool {
	return slices.ContainsFunc(l.hashes, func(hash string) bool { return strings.HasPrefix(hash, scheme) })
}

// A packageSums holds what is known of a package that is to be compared with a lock.
type packageSums struct {
	// unpacked is set if the source has it as a directory. Otherwise zip is its zip's SHA-256, if that is known.
	unpacked bool
	zip      string
	// files computes the "h1:" hash, which takes a second for a large provider.
	files func() string
}

// accepts decides as `terraform init` does:
// https://github.com/hashicorp/terraform/blob/v1.11.4/internal/providercache/package_install.go
func (l *lock) accepts(sums packageSums) bool {
	if sums.zip != "" && slices.Contains(l.hashes, zipScheme+sums.zip) {
		return true
	}
	if !l.has(filesScheme) {
		return sums.unpacked
	}
	return slices.Contains(l.hashes, sums.files())
}

// installLocked returns a build that the lock accepts, from wherever `terraform init` would find one.
func (c *Catalog) installLocked(ctx context.Context, p tfaddr.Provider, v *version.Version, l *lock) (*Build, error) {
	kept := c.atHand(p, v)
	if kept != nil {
		build, err := c.installFrom(ctx, kept, p, v, nil)
		if err == nil && l.accepts(c.sumsOf(build, kept, p, v)) {
			return build, nil
		}
		if err == nil {
			build.Release()
		}
	}
	if build := c.installed(p, v); build != nil {
		return build, nil
	}
	s, listed, err := c.sourceToLock(ctx, p, v, kept, l)
	if err != nil {
		return nil, err
	}
	// What the cache has may be from before the source was put right, or may lack its zip's checksum.
	anew, err := l.fetchAnew.get(ctx, func() (bool, error) { return c.cache.Has(c.key(s, p, v)), nil })
	if err != nil {
		return nil, err
	}
	var apart *lock
	if anew {
		apart = l
	}
	build, err := c.installFrom(ctx, s, p, listed, apart)
	if errors.Is(err, errNotLocked) {
		return nil, l.refusal(p, v, s, c.Platform())
	}
	if err != nil {
		return nil, err
	}
	if !l.accepts(c.sumsOf(build, s, p, v)) {
		build.Release()
		return nil, l.refusal(p, v, s, c.Platform())
	}
	return build, nil
}

// apart returns the cache's place for a build that this lock has accepted.
func (l *lock) apart(key cache.Key) cache.Key {
	key.Origin += " " + strings.Join(l.hashes, " ")
	return key
}

// sourceToLock returns the source that `terraform init` would ask, and the release as that one spells it.
// kept is one whose build is at hand, or nil.
func (c *Catalog) sourceToLock(
	ctx context.Context, p tfaddr.Provider, v *version.Version, kept source, l *lock,
) (source, *version.Version, error) {
	if kept != nil && c.cache.Has(l.apart(c.key(kept, p, v))) {
		return kept, v, nil
	}
	o, err := c.findOffer(ctx, p, v)
	return o.from, o.Version, err
}

// errNotLocked keeps a build out of the cache's place for one that a lock has accepted.
var errNotLocked = noBuild("it does not match the lock file")

// refusal is no ErrNoBuild: the user's own run cannot begin either, and the source may have been tampered with.
func (l *lock) refusal(p tfaddr.Provider, v *version.Version, from source, platform string) error {
	file := "the lock file"
	fix := "run `terraform providers lock -platform=" + platform + "`, with -fs-mirror or -net-mirror for a mirror"
	if l.older != "" {
		file += " of " + l.older
		fix = "give --from a copy of that lock file without this entry's hashes"
	}
	return fmt.Errorf("%s %s from %s matches none of the checksums in %s, so `terraform init` would refuse it, "+
		"and it was not run. Use the source that the lock file was made from. Or, if you trust this build and "+
		"the lock file only lacks its checksum, %s", p.ForDisplay(), v, from, file, fix)
}

func (c *Catalog) sumsOf(build *Build, from source, p tfaddr.Provider, v *version.Version) packageSums {
	sums := packageSums{files: func() string { return c.filesHash(build.Dir) }}
	if f, ok := from.(*directory); ok {
		sums.unpacked = !isZip(f.path(p, v))
	}
	if build.entry != nil {
		sums.zip = build.entry.ZipSum()
	}
	return sums
}

// filesHash is hashPackage, once for each directory.
func (c *Catalog) filesHash(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	c.mu.Lock()
	hash := c.hashes[dir]
	if hash == nil {
		hash = sync.OnceValue(func() string { return hashPackage(dir) })
		c.hashes[dir] = hash
	}
	c.mu.Unlock()
	return hash()
}

// hashPackage returns the "h1:" hash of an unpacked package, or noHash if it cannot be read or is over the limits for
// a zip. Like Terraform it follows a link to a file, but only for that file's size: some never end.
func hashPackage(dir string) string {
	names, err := dirhash.DirFiles(dir, "")
	if err != nil || len(names) > maxFiles {
		return noHash
	}
	room := int64(maxUnpacked)
	sum, err := dirhash.Hash1(names, func(name string) (io.ReadCloser, error) {
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		room -= info.Size()
		if !info.Mode().IsRegular() || room < 0 {
			return nil, os.ErrInvalid
		}
		file, err := os.Open(path)
		return limitedFile{io.LimitReader(file, info.Size()), file}, err
	})
	if err != nil {
		return noHash
	}
	return sum
}

type limitedFile struct {
	io.Reader
	io.Closer
}
