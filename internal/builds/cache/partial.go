package cache

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"
)

const (
	partialLimit  int64 = 2e9
	partialMaxAge       = 7 * 24 * time.Hour
)

// PartialFile returns the path for an unfinished download of a build, which outlasts the process. Only the fill
// function that Build runs for the same key may use it: that keeps other processes and pruning away from it.
func (c *Cache) PartialFile(key Key) string { return c.path(partialDir, key.id()) }

// prunePartials removes the unfinished downloads that are too old, and the oldest of the rest down to the limit.
func (c *Cache) prunePartials(limit int64) (freed int64, err error) {
	entries, err := os.ReadDir(c.path(partialDir))
	var files []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var kept int64
	for _, f := range files {
		if kept+f.Size() <= limit && time.Since(f.ModTime()) < partialMaxAge {
			kept += f.Size()
			continue
		}
		n, removeErr := c.removeUnlocked(f.Name()+fillLock, c.path(partialDir, f.Name()))
		freed = freed + n
		err = errors.Join(err, removeErr)
	}
	return freed, err
}
