package exectrace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

func procFile(id int, name string) string { return fmt.Sprintf("/proc/%d/%s", id, name) }

// procStrings reads a file of strings that each end in a zero byte.
func procStrings(id int, name string) []string {
	content, _ := os.ReadFile(procFile(id, name))
	parts := strings.Split(string(content), "\x00")
	return parts[:len(parts)-1]
}

// familyOf returns a thread's process and that one's parent, or zeros if it has gone.
func familyOf(id int) (leader, parent int) {
	status, _ := os.ReadFile(procFile(id, "status"))
	for line := range strings.Lines(string(status)) {
		name, value, _ := strings.Cut(line, ":")
		switch name {
		case "Tgid":
			leader, _ = strconv.Atoi(strings.TrimSpace(value))
		case "PPid":
			parent, _ = strconv.Atoi(strings.TrimSpace(value))
		}
	}
	return leader, parent
}

func ptrace(request, id int, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(id), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// syscallInfo is the kernel's struct ptrace_syscall_info, as it is at a call's entry.
type syscallInfo struct {
	op           uint8
	_            [3]uint8
	arch         uint32
	_            uint64
	stackPointer uint64
	number       uint64
	args         [6]uint64
}

var errForeignProgram = errors.New("the program is for another processor")

// syscallInfoOf describes a stopped thread. It fails unless that runs code of this program's own kind.
func syscallInfoOf(id int) (syscallInfo, error) {
	var info syscallInfo
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(id),
		unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
	switch {
	case errno != 0:
		return info, errno
	case runtime.GOARCH == "amd64" && info.arch == unix.AUDIT_ARCH_X86_64:
	case runtime.GOARCH == "arm64" && info.arch == unix.AUDIT_ARCH_AARCH64:
	default:
		return info, errForeignProgram
	}
	return info, nil
}

// execPathOf returns the file that a thread is about to execute, if it is entering execve.
func execPathOf(id int) (path string, isExec bool) {
	info, err := syscallInfoOf(id)
	if err != nil || info.op != unix.PTRACE_SYSCALL_INFO_ENTRY || info.number != unix.SYS_EXECVE {
		return "", false
	}
	memory, err := os.Open(procFile(id, "mem"))
	if err != nil {
		return "", false
	}
	defer func() { _ = memory.Close() }()
	path, err = bufio.NewReader(io.NewSectionReader(memory, int64(info.args[0]), unix.PathMax)).ReadString(0)
	return strings.TrimSuffix(path, "\x00"), err == nil
}
