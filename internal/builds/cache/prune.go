package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const keepRuns = 100

// Usage says what the cache holds. Sizes are in bytes.
type Usage struct {
	Builds     []BuildUsage // most recently used first
	BuildsSize int64
	Limit      int64 // for BuildsSize
	Runs       int
	RunsSize   int64
	Kept       []string // paths of the files under KeptDir
}

// BuildUsage describes one cached build.
type BuildUsage struct {
	Name, Version string
	Size          int64
	LastUsed      time.Time

	id string
}

// Usage measures the cache.
func (c *Cache) Usage() (Usage, error) {
	builds, size, buildsErr := c.builds()
	runs, runsErr := c.Runs()
	u := Usage{Builds: builds, BuildsSize: size, Limit: c.limit, Runs: len(runs), RunsSize: treeSize(c.path(runsDir))}
	keptErr := filepath.WalkDir(c.path(keptDir), func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			u.Kept = append(u.Kept, path)
		}
		return err
	})
	if errors.Is(keptErr, fs.ErrNotExist) {
		keptErr = nil
	}
	return u, errors.Join(buildsErr, runsErr, keptErr)
}

// Prune removes the least recently used builds down to the limit, old unfinished downloads,
// and all but the newest 100 runs and examples. It spares what is in use and returns the bytes freed.
func (c *Cache) Prune() (int64, error) { return c.shrink(c.limit, keepRuns+int(c.moreRuns.Load())) }

// MakeRoomForRuns has this process's Prune keep n more runs, for a command that saves many and may go back to them.
func (c *Cache) MakeRoomForRuns(n int) { c.moreRuns.Store(int64(n)) }

// Clear removes every build, download, list, example and run that is not in use, and returns the bytes freed.
func (c *Cache) Clear() (int64, error) {
	lists, listsErr := c.clearLists()
	freed, err := c.shrink(-1, 0)
	return lists + freed, errors.Join(listsErr, err)
}

func (c *Cache) shrink(limit int64, keep int) (int64, error) {
	swept, sweepErr := c.sweep()
	freed, buildsErr := c.pruneBuilds(limit)
	partials, partialsErr := c.prunePartials(min(limit, partialLimit))
	examples, examplesErr := c.pruneExamples(keep)
	runs, runsErr := c.Runs()
	errs := []error{sweepErr, buildsErr, partialsErr, examplesErr, runsErr}
	for _, r := range runs[min(keep, len(runs)):] {
		n, err := c.removeUnused(runsDir, r.ID)
		freed = freed + n
		errs = append(errs, err)
	}
	return swept + partials + examples + freed, errors.Join(errs...)
}

func (c *Cache) pruneBuilds(limit int64) (freed int64, err error) {
	builds, size, err := c.builds()
	for _, b := range slices.Backward(builds) {
		if size-freed <= limit {
			break
		}
		n, removeErr := c.removeUnused(buildsDir, b.id)
		freed = freed + n
		err = errors.Join(err, removeErr)
	}
	return freed, err
}

// removeUnused removes a build or run unless a process holds it.
func (c *Cache) removeUnused(sub, id string) (int64, error) {
	return c.removeUnlocked(id+".use", c.path(sub, id))
}

// removeUnlocked removes path unless a process holds the lock. The empty lock
// file stays: were it removed, two processes could each lock a file of that name.
func (c *Cache) removeUnlocked(lockName, path string) (int64, error) {
	lock := c.lock(lockName)
	if ok, err := lock.TryLock(); !ok {
		return 0, err
	}
	defer func() { _ = lock.Unlock() }()
	return discard(path)
}

func (c *Cache) builds() (builds []BuildUsage, size int64, err error) {
	entries, err := os.ReadDir(c.path(buildsDir))
	for _, e := range entries {
		dir := c.path(buildsDir, e.Name())
		// Without a manifest a build counts as the oldest, and so goes first.
		b := BuildUsage{Name: e.Name(), Size: treeSize(dir), id: e.Name()}
		if m, err := readManifest(dir); err == nil {
			b.Name = m.Name
			b.Version = m.Version
			if info, err := os.Stat(filepath.Join(dir, manifestFile)); err == nil {
				b.LastUsed = info.ModTime()
			}
		}
		builds = append(builds, b)
		size = size + b.Size
	}
	slices.SortStableFunc(builds, func(a, b BuildUsage) int { return b.LastUsed.Compare(a.LastUsed) })
	return builds, size, err
}
