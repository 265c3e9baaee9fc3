package launch

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes this process the parent of every orphan below it, and lets it
// survive tfbisect for long enough to kill them.
func adoptOrphans(child *syscall.SysProcAttr) error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot keep track of child processes: %w", err)
	}
	// terraform-exec asks for SIGKILL here, which would leave no time to clean up:
	// https://github.com/hashicorp/terraform-exec/blob/v0.26.0/tfexec/cmd_linux.go
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGUSR2), 0, 0, 0); err != nil {
		return fmt.Errorf("cannot watch the parent process: %w", err)
	}
	// Under another name, the launcher is spared by "killall -9 tfbisect".
	_ = os.WriteFile("/proc/self/comm", []byte("tf-launcher"), 0)
	child.Pdeathsig = syscall.SIGKILL
	return nil
}
