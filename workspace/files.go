package workspace

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

const (
	dataDirName  = ".terraform"
	lockFileName = tflang.LockFileName
	stateName    = "terraform.tfstate"
	stateDirName = "terraform.tfstate.d"

	maxFiles     = 200_000
	maxTreeBytes = 2 << 30
	maxState     = 1 << 30
	maxCalls     = 20_000
)

// textFile is a file's base name and its content as UTF-8.
type textFile struct {
	name string
	text []byte
}

func withinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return disk.Within(dir, path) })
}

func withFile(path string, use func(io.Reader) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	return use(f)
}

// copyFile makes a copy that its owner can write to.
func copyFile(from, to string, mode fs.FileMode, modified time.Time) error {
	if err := withFile(from, func(f io.Reader) error { return disk.Replace(to, mode.Perm()|0o600, f) }); err != nil {
		return err
	}
	return os.Chtimes(to, modified, modified)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
