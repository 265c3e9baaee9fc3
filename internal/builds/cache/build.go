package cache

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/rogpeppe/go-internal/robustio"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

const (
	lockPoll = 20 * time.Millisecond
	fillLock = ".fill"
)

// Key names a build. Origin keeps apart builds of one name and version from different sources.
type Key struct{ Name, Version, Origin string }

// id is a file name that is unique to the key, whatever characters the key holds.
func (k Key) id() string {
	label := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, strings.ToLower(k.Name[strings.LastIndex(k.Name, "/")+1:]+"_"+k.Version))
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%q", k.Name, k.Version, k.Origin))
	return fmt.Sprintf("%.48s_%x", label, sum[:12])
}

// Entry is a complete build that no process will prune until it is released.
type Entry struct {
	Dir string
	use *flock.Flock
}

// Release lets the build be pruned again. It may be called more than once.
func (e *Entry) Release() { _ = e.use.Unlock() }

// Has reports whether the build is in the cache, without reading its files.
func (c *Cache) Has(key Key) bool { return intact(c.path(buildsDir, key.id()), false) }

// Build returns the build for key. If it is missing or damaged, one caller
// among all processes runs fill on an empty directory while the others wait. The
// directory becomes the build only if fill succeeds.
func (c *Cache) Build(ctx context.Context, key Key, fill func(dir string) error) (*Entry, error) {
	id := key.id()
	dir := c.path(buildsDir, id)
	entry := &Entry{Dir: filepath.Join(dir, filesDir), use: c.lock(id + ".use")}
	if _, err := entry.use.TryRLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	if !intact(dir, true) {
		// Any fill may leave an unfinished download.
		defer func() { _, _ = c.prunePartials(min(c.limit, partialLimit)) }()
		if err := c.fill(ctx, key, fill); err != nil {
			entry.Release()
			return nil, err
		}
		// Failing to make room does not spoil this build, and Prune reports it.
		_, _ = c.pruneBuilds(c.limit)
	}
	now := time.Now()
	_ = os.Chtimes(filepath.Join(dir, manifestFile), now, now)
	return entry, nil
}

func (c *Cache) fill(ctx context.Context, key Key, fill func(dir string) error) error {
	filling := c.lock(key.id() + fillLock)
	if _, err := filling.TryLockContext(ctx, lockPoll); err != nil {
		return err
	}
	defer func() { _ = filling.Unlock() }()
	dir := c.path(buildsDir, key.id())
	if intact(dir, true) {
		return nil
	}
	stage, err := c.newScratch()
	if err != nil {
		return err
	}
	defer func() { _ = stage.Close() }()
	files := filepath.Join(stage.Dir, filesDir)
	if err := os.Mkdir(files, 0o700); err != nil {
		return err
	}
	if err := fill(files); err != nil {
		return err
	}
	if err := writeManifest(stage.Dir, key); err != nil {
		return err
	}
	if err := disk.RemoveAll(dir); err != nil {
		return err
	}
	// On Windows a virus scanner holds a new executable for a moment.
	return robustio.Rename(stage.Dir, dir)
}
