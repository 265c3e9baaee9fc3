// Package cache owns the one directory where tfbisect keeps downloaded builds,
// saved runs and scratch space. Any number of processes may share it.
package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"
)

// defaultLimit is the room that builds may take unless Open is told otherwise.
const defaultLimit int64 = 20e9

const (
	format     = 1
	formatFile = "tfbisect-cache-format"

	buildsDir   = "builds"
	examplesDir = "examples"
	keptDir     = "kept"
	listsDir    = "lists"
	locksDir    = "locks"
	partialDir  = "partial"
	runsDir     = "runs"
	workDir     = "work"
)

// Cache is an open cache directory. It is safe for concurrent use.
type Cache struct {
	dir   string
	limit int64
	// moreRuns is how many runs Prune keeps beyond the usual number.
	moreRuns atomic.Int64

	mu       sync.Mutex
	openRuns map[string]*flock.Flock
}

// Open opens or creates the cache in dir and removes what killed runs left
// there. An empty dir means the user's cache directory, a zero limit defaultLimit.
func Open(dir string, limit int64) (*Cache, error) {
	dir, err := Locate(dir)
	if err != nil {
		return nil, err
	}
	if limit <= 0 {
		limit = defaultLimit
	}
	abs, err := filepath.Abs(dir)
	c := &Cache{dir: abs, limit: limit, openRuns: map[string]*flock.Flock{}}
	if err == nil {
		err = c.claim()
	}
	if err == nil {
		_, err = c.sweep()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s as the cache: %w; choose another directory with --cache-dir", dir, err)
	}
	return c, nil
}

// Locate returns the directory that Open would use.
func Locate(dir string) (string, error) {
	if dir != "" {
		return dir, nil
	}
	base, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("cannot find your cache directory: %w; name one with --cache-dir", err)
	}
	return filepath.Join(base, "tfbisect"), nil
}

// Dir returns the cache's absolute path.
func (c *Cache) Dir() string { return c.dir }

// KeptDir returns the directory for state files that describe real objects.
// Nothing in it is ever swept, pruned or cleared.
func (c *Cache) KeptDir() (string, error) {
	dir := c.path(keptDir)
	return dir, os.MkdirAll(dir, 0o700)
}

func (c *Cache) path(parts ...string) string {
	return filepath.Join(c.dir, filepath.Join(parts...))
}

func (c *Cache) lock(name string) *flock.Flock {
	return flock.New(c.path(locksDir, name))
}

// claim checks that the directory is a cache in a known format, or makes it one if it is empty.
func (c *Cache) claim() error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	// Listing comes first: a process that is creating the cache right now
	// writes the format file before anything else that the listing could show.
	entries, err := os.ReadDir(c.dir)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(c.path(formatFile))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		for _, e := range entries {
			if n := e.Name(); n != "lost+found" && n != ".DS_Store" && !strings.HasPrefix(n, "."+formatFile) {
				return fmt.Errorf("it holds files that tfbisect did not put there, such as %q", n)
			}
		}
		// A mounted volume may belong to someone else; the subdirectories are private either way.
		_ = os.Chmod(c.dir, 0o700)
		if err := writeAtomic(c.path(formatFile), []byte(strconv.Itoa(format)+"\n")); err != nil {
			return err
		}
	case err != nil:
		return err
	default:
		n, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err != nil || n < 1 {
			return fmt.Errorf("its file %s is damaged", formatFile)
		}
		if n > format {
			return fmt.Errorf("a newer tfbisect wrote it (format %d; this one reads format %d)", n, format)
		}
	}
	for _, sub := range []string{buildsDir, examplesDir, listsDir, locksDir, partialDir, runsDir, workDir} {
		if err := os.MkdirAll(c.path(sub), 0o700); err != nil {
			return err
		}
	}
	return nil
}
