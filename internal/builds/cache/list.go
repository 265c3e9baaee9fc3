package cache

import "os"

// SaveList keeps a source's list of releases, in place of the last one. The key has no version.
func (c *Cache) SaveList(key Key, data []byte) error {
	return writeAtomic(c.path(listsDir, key.id()), data)
}

// LastList returns what SaveList was last given for the key.
func (c *Cache) LastList(key Key) ([]byte, error) { return os.ReadFile(c.path(listsDir, key.id())) }

// clearLists removes every list, and returns the bytes freed.
func (c *Cache) clearLists() (freed int64, err error) {
	entries, err := os.ReadDir(c.path(listsDir))
	for _, e := range entries {
		n, err := discard(c.path(listsDir, e.Name()))
		freed += n
		if err != nil {
			return freed, err
		}
	}
	return freed, err
}
