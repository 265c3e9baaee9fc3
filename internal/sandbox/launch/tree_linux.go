package launch

import (
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tfbisect/tfbisect/internal/sandbox/fence"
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

func childrenByParent() map[int][]int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if parent := fence.Parent(pid); parent != 0 {
			children[parent] = append(children[parent], pid)
		}
	}
	return children
}

func processName(pid int) string {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)) // one that has ended has no name
	return string(name)
}
