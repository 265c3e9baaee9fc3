package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// Link makes the file or directory at target, an absolute path, appear as name too.
// That is a symbolic link, except on Windows, where one needs admin rights. There each
// file is a hard link or, on another volume, a copy, which does not follow later writes.
func Link(target, name string) error {
	if runtime.GOOS == "windows" {
		return linkFiles(target, name, os.Link)
	}
	return os.Symlink(target, name)
}

// LinkSelf makes this program appear as name too. On Windows that is a copy, as a hard link to a
// running program may not be removable.
func LinkSelf(name string) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("cannot find tfbisect's own executable: %w", err)
	}
	if runtime.GOOS == "windows" {
		return disk.CopyFile(self, name, 0o700)
	}
	return os.Symlink(self, name)
}

func linkFiles(target, name string, hardLink func(target, name string) error) error {
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		// A hard link to a symbolic link would be one more symbolic link.
		if resolved, err := filepath.EvalSymlinks(target); err == nil && hardLink(resolved, name) == nil {
			return nil
		}
		return disk.CopyFile(target, name, info.Mode().Perm())
	}
	entries, err := os.ReadDir(target)
	if err != nil {
		return err
	}
	if err := os.Mkdir(name, 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		err := linkFiles(filepath.Join(target, entry.Name()), filepath.Join(name, entry.Name()), hardLink)
		if err != nil {
			return err
		}
	}
	return nil
}
