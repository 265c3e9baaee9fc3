//go:build unix

package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// Free returns how many bytes this user may still write in dir. Some file systems do not say.
func Free(dir string) (free uint64, known bool) {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil || disk.Blocks == 0 {
		return 0, false
	}
	// Without inodes the blocks are of no use. A file system that makes them as needed counts none.
	const fewInodes = 64
	if disk.Files > 0 && disk.Ffree < fewInodes {
		return 0, true
	}
	if os.Geteuid() == 0 {
		return disk.Bfree * uint64(disk.Bsize), true
	}
	return disk.Bavail * uint64(disk.Bsize), true
}
