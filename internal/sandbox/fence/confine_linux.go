package fence

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// auditArch lists the processors whose system calls the filter can judge. The
// 32-bit ones can hide a socket's family behind a pointer.
var auditArch = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

func supported() error {
	if _, ok := auditArch[runtime.GOARCH]; !ok {
		return fmt.Errorf("the fence that keeps an apply from changing anything "+
			"needs an amd64 or arm64 build of tfbisect, and this is %s", runtime.GOARCH)
	}
	return nil
}

// confine takes every privilege from the calling thread and so from the
// programs that it starts.
func confine() error {
	// The other threads keep their capabilities, so nothing inside may trace
	// this process or follow its links in /proc.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("hiding the first process: %w", err)
	}
	// A descriptor inherited from the user's shell would be a way out.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("closing inherited files: %w", err)
	}
	for capability := uintptr(0); ; capability++ {
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) && capability > 0 {
			break // past the last one that this kernel has
		}
		if err != nil {
			return fmt.Errorf("dropping capabilities: %w", err)
		}
	}
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("disabling setuid programs: %w", err)
	}
	filter := syscallFilter()
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("installing the seccomp filter: %w", errno)
	}
	return nil
}

// syscallFilter refuses what namespaces do not cover: socket families such as
// AF_VSOCK, io_uring (which opens sockets unseen), the user's keyrings, and new
// mounts. Calls of another ABI have other numbers, so all of them are refused.
func syscallFilter() []unix.SockFilter {
	const (
		numberOffset, archOffset, firstArgOffset = 0, 4, 16 // in struct seccomp_data
		x32Bit                                   = 0x40000000

		allow    = unix.SECCOMP_RET_ALLOW
		noCall   = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
		noFamily = unix.SECCOMP_RET_ERRNO | uint32(unix.EAFNOSUPPORT)
	)
	var filter []unix.SockFilter
	load := func(offset uint32) {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset})
	}
	answer := func(action uint32) {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action})
	}
	when := func(test uint16, value, action uint32) {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: 1})
		answer(action)
	}
	unless := func(value, action uint32) {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: 1})
		answer(action)
	}

	load(archOffset)
	unless(auditArch[runtime.GOARCH], noCall)
	load(numberOffset)
	when(unix.BPF_JGE, x32Bit, noCall)
	for _, call := range []uint32{
		unix.SYS_IO_URING_SETUP, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_KEYCTL,
		unix.SYS_MOUNT, unix.SYS_FSOPEN, unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR,
	} {
		when(unix.BPF_JEQ, call, noCall)
	}
	unless(unix.SYS_SOCKET, allow)
	load(firstArgOffset)
	for _, family := range []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK} {
		when(unix.BPF_JEQ, family, allow)
	}
	answer(noFamily)
	return filter
}
