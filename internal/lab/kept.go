package lab

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/tfbisect/tfbisect/internal/cache"
)

// keepState gives a sandbox's state a second name, under which it survives the run and even a kill.
// Terraform rewrites a local state in place, so both names stay one file.
func keepState(c *cache.Cache, state string) (kept string, err error) {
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
	if err := errors.Join(err, file.Close()); err != nil {
		return "", err
	}
	if runtime.GOOS == "windows" { // which reserves symbolic links for administrators
		return file.Name(), os.Link(file.Name(), state)
	}
	return file.Name(), os.Symlink(file.Name(), state)
}

// rescueState keeps the file that Terraform falls back on when it cannot write the state.
func rescueState(dir, kept string) error {
	rescued, err := os.ReadFile(filepath.Join(dir, "errored.tfstate"))
	if err != nil {
		return nil
	}
	return os.WriteFile(kept+".errored", rescued, 0o600)
}

// Recorded names the managed resources in a state file.
func Recorded(path string) (names []string) {
	var state struct {
		Resources []struct {
			Module, Mode, Type, Name string
			Instances                []json.RawMessage
		}
	}
	data, err := os.ReadFile(path)
	if err != nil || len(data) > 0 && json.Unmarshal(data, &state) != nil {
		return []string{"(the file cannot be read)"}
	}
	for _, r := range state.Resources {
		if r.Mode == "managed" && len(r.Instances) > 0 {
			names = append(names, strings.TrimPrefix(r.Module+"."+r.Type+"."+r.Name, "."))
		}
	}
	return names
}
