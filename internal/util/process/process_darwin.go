package process

import "golang.org/x/sys/unix"

// ReadTree returns the processes as they are now.
func ReadTree() Tree {
	tree := Tree{}
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for _, p := range processes {
		parent := int(p.Eproc.Ppid)
		tree[parent] = append(tree[parent], int(p.Proc.P_pid))
	}
	return tree
}

// Name returns the first 16 bytes of a process's name, or "" if the process is gone.
func Name(pid int) string {
	p, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return ""
	}
	return unix.ByteSliceToString(p.Proc.P_comm[:])
}
