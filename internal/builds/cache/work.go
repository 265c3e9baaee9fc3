package cache

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

const (
	maxTmpLength = 39 // socket paths end at about 100 bytes, and others add to this one
	tmpPrefix    = "tfb-"
	tmpNote      = "tmp-path" // tells a later sweep where Tmp was
	ownerLock    = ".lock"
)

// Work is private scratch space. If its process is killed, the next Open removes it.
type Work struct {
	Dir string // inside the cache
	Tmp string // short enough to hold sockets

	root  string
	owner *flock.Flock
}

// NewWork creates scratch space. The caller must close it.
func (c *Cache) NewWork() (*Work, error) {
	w, err := c.newScratch()
	if err != nil {
		return nil, err
	}
	if err := w.makeTmp(); err != nil {
		_ = w.Close()
		return nil, fmt.Errorf("cannot create a temporary directory: %w; "+
			"set TMPDIR to a short path that you can write to", err)
	}
	return w, nil
}

// newScratch creates a Work without Tmp.
func (c *Cache) newScratch() (*Work, error) {
	// A sweep must not find the owner's lock file before it is locked.
	gate := c.lock("sweep")
	if err := gate.RLock(); err != nil {
		return nil, err
	}
	defer func() { _ = gate.Unlock() }()
	root := c.path(workDir, strings.ToLower(rand.Text()[:10]))
	w := &Work{Dir: filepath.Join(root, "w"), root: root, owner: flock.New(root + ownerLock)}
	if err := w.owner.Lock(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(w.Dir, 0o700); err != nil {
		_ = w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Work) tmpName() string { return tmpPrefix + filepath.Base(w.root) }

func (w *Work) makeTmp() error {
	// Windows has no short shared directory, and plugins there listen on TCP.
	windows := runtime.GOOS == "windows"
	var errs []error
	for _, base := range []string{os.TempDir(), "/tmp", "/var/tmp"} {
		tmp := filepath.Join(base, w.tmpName())
		if !filepath.IsAbs(tmp) || len(tmp) > maxTmpLength && !windows {
			continue
		}
		if err := os.WriteFile(filepath.Join(w.root, tmpNote), []byte(tmp), 0o600); err != nil {
			return err
		}
		err := os.Mkdir(tmp, 0o700)
		if err == nil {
			w.Tmp = tmp
			return nil
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Close removes Dir and Tmp. It may be called more than once.
func (w *Work) Close() error {
	var err error
	if tmp, _ := os.ReadFile(filepath.Join(w.root, tmpNote)); filepath.Base(string(tmp)) == w.tmpName() {
		err = disk.RemoveAll(string(tmp))
	}
	err = errors.Join(err, disk.RemoveAll(w.root), w.owner.Unlock())
	_ = os.Remove(w.owner.Path())
	return err
}

// sweep removes the scratch space of processes that have ended, half-filled
// builds included, and returns the bytes freed.
func (c *Cache) sweep() (freed int64, err error) {
	dead, err := c.abandoned()
	for _, w := range dead {
		// What cannot be removed now is tried again next time, and must not stop this run.
		if size := treeSize(w.root); w.Close() == nil {
			freed += size
		}
	}
	return freed, err
}

func (c *Cache) abandoned() ([]*Work, error) {
	gate := c.lock("sweep")
	if err := gate.Lock(); err != nil {
		return nil, err
	}
	defer func() { _ = gate.Unlock() }()
	entries, err := os.ReadDir(c.path(workDir))
	var dead []*Work
	for _, e := range entries {
		root := c.path(workDir, strings.TrimSuffix(e.Name(), ownerLock))
		if filepath.Dir(root) != c.path(workDir) {
			continue
		}
		w := &Work{root: root, owner: flock.New(root + ownerLock)}
		if ok, _ := w.owner.TryLock(); ok {
			dead = append(dead, w)
		}
	}
	return dead, err
}
