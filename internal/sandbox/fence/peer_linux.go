package fence

import (
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/tfbisect/tfbisect/internal/util/process"
)

// shimsOnly accepts only this executable, started by the fenced program itself.
// Provisioners can see the socket, and one that runs Terraform would even start
// shims of its own.
type shimsOnly struct {
	*net.UnixListener
	initPID int
	shared  bool // whether the first process starts a shim too
}

func (l shimsOnly) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptUnix()
		if err != nil {
			return nil, err
		}
		pid := peer(conn)
		parent := process.Parent(pid)
		if isThisProgram(pid) && (process.Parent(parent) == l.initPID || l.shared && parent == l.initPID) {
			return conn, nil
		}
		_ = conn.Close()
	}
}

// peer returns the process at the other end, or 0.
func peer(conn *net.UnixConn) (pid int) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if cred, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
				pid = int(cred.Pid)
			}
		})
	}
	return pid
}

func isThisProgram(pid int) bool {
	ours, ourErr := os.Stat("/proc/self/exe")
	theirs, theirErr := os.Stat(fmt.Sprintf("/proc/%d/exe", pid))
	return ourErr == nil && theirErr == nil && os.SameFile(ours, theirs)
}
