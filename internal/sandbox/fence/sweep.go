package fence

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// Sweep removes from the writable directories whatever could mislead a program outside
// that goes on to use them: links that lead out or nowhere, pipes and sockets. Call it once
// the fence's processes have ended.
func (f *Fence) Sweep() error {
	for _, top := range f.Writable {
		err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || entry.Type().IsRegular():
				return err
			case entry.IsDir():
				return reopen(path, entry)
			case entry.Type() == fs.ModeSymlink:
				if target, err := filepath.EvalSymlinks(path); err == nil && disk.Within(top, target) {
					return nil
				}
			}
			return os.Remove(path)
		})
		if err != nil {
			return fmt.Errorf("cannot tidy up behind the fence: %w", err)
		}
	}
	return nil
}

// reopen lets the owner back into a directory, so that nothing can hide there.
func reopen(path string, dir fs.DirEntry) error {
	info, err := dir.Info()
	if err != nil || info.Mode().Perm()&0o700 == 0o700 {
		return err
	}
	return os.Chmod(path, info.Mode().Perm()|0o700)
}
