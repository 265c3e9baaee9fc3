package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/robustio"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// writeAtomic replaces path with an owner-only file that is never seen half written.
func writeAtomic(path string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	err = errors.Join(err, f.Close())
	if err == nil {
		err = robustio.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// treeSize adds up the regular files under path that can be read.
func treeSize(path string) (size int64) {
	_ = filepath.WalkDir(path, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			if info, err := d.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

// discard removes path and returns the bytes freed.
func discard(path string) (int64, error) {
	size := treeSize(path)
	if err := disk.RemoveAll(path); err != nil {
		return size - treeSize(path), err
	}
	return size, nil
}
