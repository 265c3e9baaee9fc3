package fence

import (
	"time"

	"golang.org/x/sys/unix"
)

// watchDiscards returns a function that marks the fence if anything has since been written to the throwaway layers.
// They share one file system with the new root, where each file that is made, changed or removed takes an inode.
func (f *Fence) watchDiscards() (done func()) {
	before := inodesInUse()
	return func() {
		if inodesInUse() != before {
			f.mark(discardedMark, time.Now())
		}
	}
}

func inodesInUse() uint64 {
	var stat unix.Statfs_t
	_ = unix.Statfs("/", &stat) // it does not fail on a tmpfs
	return stat.Files - stat.Ffree
}
