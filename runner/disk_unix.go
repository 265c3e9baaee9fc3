//go:build unix

package runner

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// freeSpace returns how many bytes this user may still write in dir. Some file systems do not say.
func freeSpace(dir string) (free uint64, known bool) {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil || disk.Blocks == 0 {
		return 0, false
	}
	if os.Geteuid() == 0 {
		return disk.Bfree * uint64(disk.Bsize), true
	}
	return disk.Bavail * uint64(disk.Bsize), true
}

func isOutOfSpace(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
