package testbed

import (
	"os"
	"syscall"
)

// AsNobody lets root start a process as an ordinary user who owns dir. Where root
// is the only user, as under `unshare -r`, a user namespace supplies one.
func AsNobody(dir string) *syscall.SysProcAttr {
	const nobody = 65534
	if os.Chown(dir, nobody, nobody) == nil {
		return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	ids := []syscall.SysProcIDMap{{ContainerID: nobody, Size: 1}}
	return &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids}
}
