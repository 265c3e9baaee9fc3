package cache

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
)

// SaveExample keeps what a reduction has to say to later reports.
func (c *Cache) SaveExample(data []byte) error {
	// The names sort by age.
	name := fmt.Sprintf("%s-%d.json", time.Now().UTC().Format("20060102-150405.000000000"), os.Getpid())
	return writeAtomic(c.path(examplesDir, name), data)
}

// Examples returns what SaveExample was given, newest first. One that cannot be read is left out.
func (c *Cache) Examples() (all [][]byte) {
	entries, _ := os.ReadDir(c.path(examplesDir))
	for _, e := range slices.Backward(entries) {
		if data, err := os.ReadFile(c.path(examplesDir, e.Name())); err == nil {
			all = append(all, data)
		}
	}
	return all
}

// pruneExamples removes all but the newest, and returns the bytes freed.
func (c *Cache) pruneExamples(keep int) (freed int64, err error) {
	entries, err := os.ReadDir(c.path(examplesDir))
	for _, e := range entries[:max(0, len(entries)-keep)] {
		n, removeErr := discard(c.path(examplesDir, e.Name()))
		freed += n
		err = errors.Join(err, removeErr)
	}
	return freed, err
}
