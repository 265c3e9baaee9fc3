//go:build !linux

package disk

// MemoryDir makes none, as this system has no usual place for files in memory.
func MemoryDir() (dir string, made bool) { return "", false }

// SweepMemory has nothing to remove.
func SweepMemory() {}
