package disk

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	sharedMemory = "/dev/shm"
	// memoryName has the id of the process that made the directory.
	memoryName = "tfbisect-%d-"
)

// MemoryDir makes a private directory whose files are on no disk, if the system has a place for one.
func MemoryDir() (dir string, made bool) {
	var fs unix.Statfs_t
	if unix.Statfs(sharedMemory, &fs) != nil || fs.Type != unix.TMPFS_MAGIC {
		return "", false
	}
	dir, err := os.MkdirTemp(sharedMemory, fmt.Sprintf(memoryName, os.Getpid()))
	return dir, err == nil
}

// SweepMemory removes the directories from MemoryDir whose process was killed.
func SweepMemory() { sweep(sharedMemory) }

func sweep(parent string) {
	entries, _ := os.ReadDir(parent) // without it, there are none
	for _, entry := range entries {
		var pid int
		_, err := fmt.Sscanf(entry.Name(), memoryName, &pid)
		if err == nil && pid > 0 && errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
			_ = os.RemoveAll(filepath.Join(parent, entry.Name())) // it may be another user's
		}
	}
}
