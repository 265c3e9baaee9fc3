package launch

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/fence"
	"github.com/tfbisect/tfbisect/internal/sandbox/plugin"
)

// Linux keeps the parent-death signal and the process name per thread, and only
// a lock taken during initialisation keeps main on the first thread.
func init() {
	if os.Getenv(orderVar) != "" {
		runtime.LockOSThread()
	}
}

// Main must be the first call in main and in TestMain. It returns unless this
// process is a launcher, a stage of the fence or a provider's shim.
func Main() {
	encoded := os.Getenv(orderVar)
	if encoded == "" {
		fence.Main()
		plugin.Main()
		return
	}
	code, err := run(encoded)
	if err != nil {
		fmt.Fprintln(os.Stderr, "tfbisect:", err)
		code = exitCannotStart
	}
	os.Exit(code)
}

func run(encoded string) (int, error) {
	var o order
	if err := json.Unmarshal([]byte(encoded), &o); err != nil {
		return 0, fmt.Errorf("%s is for tfbisect's own use; unset it", orderVar)
	}
	return supervise(o, &exec.Cmd{
		Path:   o.Path,
		Args:   append([]string{o.Path}, os.Args[1:]...),
		Env:    programEnv(),
		Stdin:  os.Stdin,
		Stdout: os.Stdout,
		Stderr: os.Stderr,
	})
}

// programEnv unpacks Spec.Env. It comes after terraform-exec's own settings
// because the last value of a name wins.
func programEnv() []string {
	library := []string{} // not nil, which would mean the launcher's environment
	var given []string
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if inner, ok := strings.CutPrefix(entry, envPrefix); ok {
			given = append(given, inner)
		} else if value != "" && (strings.HasPrefix(name, "TF_") || name == "CHECKPOINT_DISABLE") {
			library = append(library, entry)
		}
	}
	return append(library, given...)
}
