package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// minFree is the room below which a disk counts as full. A write that failed may leave a little.
const minFree = 1 << 20

// A diskWatch notices a full disk under a command. It looks while the command runs,
// since programs remove what they could not finish writing.
type diskWatch struct {
	dirs []string

	mu   sync.Mutex
	full string // the first of dirs that had no room
}

// watchDisks watches the disks that the run writes to, until ctx ends.
func (r *Run) watchDisks(ctx context.Context) *diskWatch {
	w := &diskWatch{dirs: []string{r.dir, r.Sandbox.Root}}
	go func() {
		for ticks := time.Tick(pollEvery); ; {
			w.look(isNearlyFull)
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
		}
	}()
	return w
}

func (w *diskWatch) look(isFull func(dir string) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, dir := range w.dirs {
		if w.full == "" && isFull(dir) {
			w.full = dir
		}
	}
}

// err says which disk is full, or was at some time.
func (w *diskWatch) err() error {
	w.look(func(dir string) bool { return isNearlyFull(dir) || refusesWrites(dir) })
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.full == "" {
		return nil
	}
	return fmt.Errorf("the disk is full at %s: free some space, for example with `tfbisect cache clear`, "+
		"or point TMPDIR and TFBISECT_CACHE_DIR at another disk", w.full)
}

func isNearlyFull(dir string) bool {
	free, known := disk.Free(dir)
	return known && free < minFree
}

// refusesWrites finds what the free space does not show, such as a quota.
func refusesWrites(dir string) bool {
	file, err := os.CreateTemp(dir, ".room")
	if err == nil {
		_, err = file.Write(make([]byte, 64<<10))
		err = errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return isOutOfSpace(err)
}
