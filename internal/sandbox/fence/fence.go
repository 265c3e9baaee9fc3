// Package fence runs a Terraform apply where the kernel allows no network and
// no lasting write outside the sandbox. Each provider process gets one tunnel,
// to authenticate through, which shuts before it is handed its first change.
// From then on a gate passes only the requests that are known to be reads.
// docs/fence.md describes the whole.
package fence

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfbisect/tfbisect/internal/sandbox/plugin"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// Fence is the confinement of one apply. Make one with New. Its fields are
// exported so that it can be handed to another process.
type Fence struct {
	Control  string   // where the stages keep what they saw
	Writable []string // the directories in which writes are real
	// Shared, if set, is started inside the fence before the program. Its executable must be a shim.
	Shared *plugin.Shared

	// Sealed is for code that is not trusted. Of the machine, the fence then shows only its
	// programs and Visible, and the tunnels lead only to what Answer serves.
	Sealed  bool
	Visible []string
}

// Names in the control directory.
const (
	shimsDir        = "shims"
	crashesDir      = "crashes"
	stageDir        = "stage"
	proxySocket     = "proxy"
	brokenFile      = "broken"
	firstChangeMark = "first-change"
	refusedInSetUp  = "refused-in-set-up"
	refusalInPlan   = "refusal-in-plan"
	firstRefusal    = "first-refusal"
	lastRefusal     = "last-refusal"
	lastRead        = "last-read"
	refusedFile     = "refused"
	// providerLink, beside a shim, points at the provider that it stands for, and rulesFile holds its rules.
	providerLink = "provider"
	rulesFile    = "rules"
)

// relayPrefix starts the name of the socket on which Terraform reaches a shim.
const relayPrefix = "@tfbisect-"

// New prepares a fence. control is an empty private directory, which the caller
// removes afterwards. Everything in the writable directories can really be changed
// or connected to, so they must hold no hard link to a file that matters.
func New(control string, writable ...string) (*Fence, error) {
	if err := supported(); err != nil {
		return nil, err
	}
	var dirs []string
	for _, dir := range append([]string{control}, writable...) {
		resolved, err := resolve(dir)
		if err != nil {
			return nil, fmt.Errorf("cannot prepare the fence: %w", err)
		}
		dirs = append(dirs, resolved)
	}
	f := &Fence{Control: dirs[0], Writable: dirs[1:]}
	for _, name := range []string{shimsDir, crashesDir, stageDir} {
		if err := os.Mkdir(f.path(name), 0o700); err != nil {
			return nil, fmt.Errorf("cannot prepare the fence: %w", err)
		}
	}
	return f, nil
}

// rules say what a shim does with its tunnel at the provider's first change.
type rules struct {
	Reads    traffic.Policy // what passes from then on
	KeepOpen bool           // set where the tunnel leads to no real server
}

// Shim returns a directory for dev_overrides that starts the provider with a
// tunnel. A provider that is started any other way has no network at all.
func (f *Fence) Shim(providerExecutable string, reads traffic.Policy) (dir string, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot find tfbisect's own executable: %w", err)
	}
	provider, err := filepath.Abs(providerExecutable)
	if err == nil {
		_, err = os.Stat(provider)
	}
	if err == nil {
		dir, err = os.MkdirTemp(f.path(shimsDir), "")
	}
	if err == nil {
		encoded, _ := json.Marshal(rules{Reads: reads, KeepOpen: f.Sealed})
		err = errors.Join(
			os.WriteFile(filepath.Join(dir, rulesFile), encoded, 0o600),
			os.Symlink(self, filepath.Join(dir, filepath.Base(provider))),
			os.Symlink(provider, filepath.Join(dir, providerLink)))
	}
	if err != nil {
		return "", fmt.Errorf("cannot put a provider behind the fence: %w", err)
	}
	return dir, nil
}

func (f *Fence) path(name string) string { return filepath.Join(f.Control, name) }

func resolve(path string) (string, error) {
	if path == "" {
		return "", errors.New("a directory's path is empty")
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(abs)
}
