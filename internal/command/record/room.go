package record

import (
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// reserveFor is the disk space that is left to a command with a state of this size.
// It writes the state, a backup and perhaps a plan, and its provisioners write what they like.
func reserveFor(stateSize int64) uint64 { return 64<<20 + 4*uint64(stateSize) }

// CheckRoom fails if a directory, which need not exist yet, is on a disk that is too full to record on.
func CheckRoom(dir string) error { return checkReserve(dir, reserveFor(0)) }

func checkReserve(dir string, reserve uint64) error {
	existing, _ := filepath.Abs(dir) // without a name there is no answer below
	for !disk.Exists(existing) && existing != filepath.Dir(existing) {
		existing = filepath.Dir(existing)
	}
	if free, known := disk.Free(existing); known && free < reserve {
		return fmt.Errorf("under %s is free at %s, and the command may need that; "+
			"free some space, or give --cache-dir on another disk", humanize.IBytes(reserve), existing)
	}
	return nil
}
