package process

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

// All returns the id of every process that /proc shows.
func All() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// ReadTree returns the processes as they are now.
func ReadTree() Tree {
	tree := Tree{}
	for _, pid := range All() {
		if parent := Parent(pid); parent != 0 {
			tree[parent] = append(tree[parent], pid)
		}
	}
	return tree
}

// Parent returns a process's parent, or 0 if the process is gone.
func Parent(pid int) int {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The state and the parent follow the name, which may hold any character.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}

// Name returns the first 15 bytes of a process's name, or "" if the process is gone.
// Unlike its command line, that can be read while the process is stuck.
func Name(pid int) string {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	return string(bytes.TrimSuffix(name, []byte("\n")))
}
