package lab

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	"github.com/tfbisect/tfbisect/internal/terraform/tfstate"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// These end the names of the files beside a kept state.
const (
	noteSuffix    = ".touched"
	rescuedSuffix = ".errored"
)

// keepState gives a sandbox's state a second name, under which it survives the run and even a kill.
// Terraform rewrites a local state in place, so both names stay one file. A note beside it
// names what the apply will touch, since a state does not record a create that is under way.
func keepState(c *cache.Cache, state, touched string) (kept string, err error) {
	dir, err := c.KeptDir()
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp(dir, time.Now().Format("20060102-150405")+"-*.tfstate")
	if err != nil {
		return "", err
	}
	data, err := os.ReadFile(state)
	if err == nil {
		_, err = file.Write(data)
		err = errors.Join(err, os.Remove(state))
	} else if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	if err := errors.Join(err, file.Close(), os.WriteFile(file.Name()+noteSuffix, []byte(touched), 0o600)); err != nil {
		return "", err
	}
	if runtime.GOOS == "windows" { // which reserves symbolic links for administrators
		return file.Name(), os.Link(file.Name(), state)
	}
	return file.Name(), os.Symlink(file.Name(), state)
}

// discard removes a kept state once its clean-up has worked.
func discard(kept string) error { return errors.Join(os.Remove(kept), os.Remove(kept+noteSuffix)) }

// DescribeKept returns a line on each kept state among the paths: what it records, and what else may exist.
func DescribeKept(paths []string) (lines []string) {
	for _, path := range paths {
		if strings.HasSuffix(path, noteSuffix) {
			continue
		}
		line := path + " records: " + words.List(recorded(path))
		if touched, err := os.ReadFile(path + noteSuffix); err == nil {
			line += "; its apply was to change: " + string(touched)
		}
		lines = append(lines, line)
	}
	return lines
}

// rescueState keeps the file that Terraform falls back on when it cannot write the state.
// Only the first is kept: an apply's records all that a later destroy's can.
func rescueState(dir, kept string) error {
	rescued, err := os.ReadFile(filepath.Join(dir, "errored.tfstate"))
	if err != nil || disk.Exists(kept+rescuedSuffix) {
		return nil
	}
	return os.WriteFile(kept+rescuedSuffix, rescued, 0o600)
}

// recorded names the managed resources in a state file.
func recorded(path string) (names []string) {
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		return nil
	}
	hasInstance := false
	reader := tfstate.Reader{
		Instance: func(*tfstate.Instance) { hasInstance = true },
		Resource: func(r tfstate.Resource) {
			if r.Mode == "managed" && hasInstance {
				names = append(names, r.Address())
			}
			hasInstance = false
		},
	}
	if reader.ReadFile(path) != nil {
		return []string{"(the file cannot be read)"}
	}
	return names
}
