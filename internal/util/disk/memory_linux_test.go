package disk

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAKilledProcessesMemoryIsSwept(t *testing.T) {
	const noProcess = 1<<22 + 1 // above the kernel's limit
	parent := t.TempDir()
	stays := map[string]bool{
		fmt.Sprintf(memoryName, os.Getpid()) + "1": true,
		fmt.Sprintf(memoryName, noProcess) + "1":   false,
		fmt.Sprintf("other-%d-1", noProcess):       true,
		"tfbisect-cache":                           true,
	}
	for name := range stays {
		if err := os.Mkdir(filepath.Join(parent, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	sweep(parent)
	for name, want := range stays {
		if got := Exists(filepath.Join(parent, name)); got != want {
			t.Errorf("%s exists: %t", name, got)
		}
	}
}
