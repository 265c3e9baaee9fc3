package launch

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// adoptOrphans has nothing to set up: macOS has no subreaper, so orphans are found by
// their process group alone.
func adoptOrphans(*syscall.SysProcAttr) error { return nil }

func childrenByParent() map[int][]int {
	children := map[int][]int{}
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for _, p := range processes {
		parent := int(p.Eproc.Ppid)
		children[parent] = append(children[parent], int(p.Proc.P_pid))
	}
	return children
}

// dumpStacks does nothing: macOS has no way to read another process's pipe.
func dumpStacks(string) (resume func()) { return func() {} }

func processName(pid int) string {
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return ""
	}
	return unix.ByteSliceToString(process.Proc.P_comm[:])
}
