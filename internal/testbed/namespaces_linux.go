package testbed

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// mountVar tells a copy of this program, in namespaces of its own, in which directory to try mounts.
const mountVar = "TFBISECT_TESTBED_MOUNT"

// This is no job for TestMain, since not every package that needs namespaces has one.
func init() {
	dir := os.Getenv(mountVar)
	if dir == "" || os.Getpid() != 1 {
		return
	}
	if err := tryMounts(dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

var tryNamespaces = sync.OnceValue(func() error {
	dir, err := os.MkdirTemp("", "mounts")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(dir) }()
	cmd := exec.Command("/proc/self/exe")
	cmd.Env = []string{mountVar + "=" + dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWIPC,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("trying them gave %w %s", err, bytes.TrimSpace(out))
	}
	return nil
})

// tryMounts finds systems that grant the namespaces but not their use: Ubuntu's AppArmor rule refuses every mount,
// a container that hides parts of /proc refuses a new one, and kernels before 5.12 lack the rest.
func tryMounts(dir string) error {
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, ""); err != nil {
		return fmt.Errorf("mounting tmpfs: %w", err)
	}
	for _, name := range []string{"proc", "overlay", "lower", "upper", "work"} {
		if err := os.Mkdir(filepath.Join(dir, name), 0o700); err != nil {
			return err
		}
	}
	if err := os.Chdir(dir); err != nil {
		return err
	}
	if err := unix.Mount("proc", "proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mounting proc: %w", err)
	}
	if err := unix.Mount("overlay", "overlay", "overlay", 0, "lowerdir=lower,upperdir=upper,workdir=work"); err != nil {
		return fmt.Errorf("mounting an overlay: %w", err)
	}
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	return os.NewSyscallError("mount_setattr", unix.MountSetattr(unix.AT_FDCWD, "proc", 0, readOnly))
}
