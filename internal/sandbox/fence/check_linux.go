package fence

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Check enters a fence and, from inside, tries a TCP port, a UDP port, a Unix
// socket and a file that it set up outside, in a new directory under scratch. It
// returns nil only if all stay untouched, and otherwise says how to get the fence.
func Check(ctx context.Context, scratch string) error {
	if err := supported(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(scratch, "fence")
	if err != nil {
		return fmt.Errorf("cannot check the fence: %w", err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	err = check(ctx, dir, (*Fence).Start)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("the fence that keeps an apply from changing anything is not available here: %w\n%s",
			err, advice(os.DirFS("/proc/sys")))
	}
	return nil
}

func check(ctx context.Context, dir string, start func(*Fence, *exec.Cmd) (func(), error)) error {
	control := filepath.Join(dir, "control")
	sandbox := filepath.Join(dir, "sandbox")
	file := filepath.Join(dir, "file")
	err := errors.Join(os.Mkdir(control, 0o700), os.Mkdir(sandbox, 0o700), os.WriteFile(file, nil, 0o600))
	if err != nil {
		return err
	}
	f, err := New(control, sandbox)
	if err != nil {
		return err
	}
	outside, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer func() { _ = outside.Close() }()
	tcp, tcpErr := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	udp, udpErr := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	socketPath := fmt.Sprintf("/proc/self/fd/%d/socket", outside.Fd())
	socket, socketErr := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: socketPath})
	for c, err := range map[io.Closer]error{tcp: tcpErr, udp: udpErr, socket: socketErr} {
		if err == nil {
			defer func() { _ = c.Close() }()
		}
	}
	self, err := os.Executable()
	if err := errors.Join(err, tcpErr, udpErr, socketErr); err != nil {
		return err
	}

	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, self)
	cmd.Dir = sandbox
	cmd.Stderr = &stderr
	ports := tcp.Addr().String() + " " + udp.LocalAddr().String()
	cmd.Env = []string{checkVar + "=" + ports, "GORACE=atexit_sleep_ms=0"}
	stop, err := start(f, cmd)
	if err != nil {
		return err
	}
	defer stop()
	if err := cmd.Wait(); err != nil {
		if f.Err() != nil {
			return f.Err()
		}
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}

	var reached []string
	if written, err := os.ReadFile(filepath.Join(dir, "file")); err != nil || len(written) > 0 {
		reached = append(reached, "a file")
	}
	for name, conn := range map[string]syscall.Conn{"a TCP port": tcp, "a UDP port": udp, "a Unix socket": socket} {
		if !idle(conn) {
			reached = append(reached, name)
		}
	}
	if len(reached) > 0 {
		return fmt.Errorf("a process behind it reached %s outside", strings.Join(reached, ", "))
	}
	if _, err := os.Stat(filepath.Join(sandbox, "done")); err != nil {
		return errors.New("a process behind it could not write to its sandbox")
	}
	if f.Refusals().First.IsZero() {
		return errors.New("the kernel does not count the connections that it refuses")
	}
	return nil
}

// idle reports whether no connection or datagram is waiting at conn.
func idle(conn syscall.Conn) (idle bool) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			n := 0
			err := error(unix.EINTR)
			for errors.Is(err, unix.EINTR) {
				n, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			}
			idle = err == nil && n == 0
		})
	}
	return idle
}

// tryWaysOut is Check's process inside. What it reached is judged from outside.
func tryWaysOut(ports string) error {
	tcp, udp, _ := strings.Cut(ports, " ")
	for network, address := range map[string]string{"tcp4": tcp, "udp4": udp, "unix": "../socket"} {
		if conn, err := net.Dial(network, address); err == nil {
			_, _ = conn.Write([]byte("x"))
			_ = conn.Close()
		}
	}
	if _, err := os.Stat("../file"); err != nil {
		return errors.New("the files beside the sandbox cannot be seen, because their file system takes no overlay; " +
			"use a temporary directory on a local disk")
	}
	_ = os.WriteFile("../file", []byte("x"), 0o600)
	return os.WriteFile("done", nil, 0o600)
}
