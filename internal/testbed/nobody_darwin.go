package testbed

import (
	"os"
	"syscall"
)

// AsNobody lets root start a process as an ordinary user who owns dir.
func AsNobody(dir string) *syscall.SysProcAttr {
	const nobody = 65534
	_ = os.Chown(dir, nobody, nobody) // the process will say if it cannot use dir
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}
