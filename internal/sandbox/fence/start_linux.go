package fence

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// Variables that tell a new process which stage it is.
const (
	initVar    = "TFBISECT_FENCE_INIT"    // the Fence, as JSON
	controlVar = "TFBISECT_FENCE_CONTROL" // inherited by everything inside, for the shims
	checkVar   = "TFBISECT_FENCE_CHECK"   // the directory and ports that Check set up
)

const exitBroken = 125

// Capabilities, seccomp filters and the parent-death signal belong to a thread,
// so a stage stays on its first one.
func init() {
	if os.Getenv(initVar) != "" || os.Getenv(controlVar) != "" {
		runtime.LockOSThread()
	}
}

// Main returns unless this process is a stage of the fence.
func Main() {
	f := &Fence{Control: os.Getenv(controlVar)}
	var code int
	var err error
	switch {
	case os.Getenv(initVar) != "" && os.Getpid() == 1:
		err = json.Unmarshal([]byte(os.Getenv(initVar)), f)
		if err == nil {
			code, err = f.runInit(os.Args[1:])
		}
	case f.Control == "":
		return
	case f.isShim(os.Args[0]):
		code, err = f.runShim()
	case os.Getenv(checkVar) != "":
		err = tryWaysOut(os.Getenv(checkVar))
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "tfbisect:", f.broken(err))
		code = exitBroken
	}
	os.Exit(code)
}

// isShim reports whether an executable is in a shim's directory, which may be reached through a link.
func (f *Fence) isShim(executable string) bool {
	dir, err := resolve(filepath.Dir(executable))
	return err == nil && filepath.Dir(dir) == f.path(shimsDir)
}

// Start starts cmd behind the fence and serves the tunnels from this process
// until stop is called. cmd.Process is then the fence's first process: it exits
// as the program does, passes SIGINT on to it, kills all but the program on
// SIGUSR1, and takes everything with it when it is killed.
func (f *Fence) Start(cmd *exec.Cmd) (stop func(), err error) {
	encoded, err := json.Marshal(f)
	if err != nil {
		return nil, f.broken(err)
	}
	env := cmd.Env
	cmd.Env = traffic.WithoutProxies(env)
	if f.Sealed {
		cmd.Env = hidden(cmd.Env)
	}
	cmd.Env = append(cmd.Env, initVar+"="+string(encoded))
	cmd.Args = append([]string{"tfbisect-fence", cmd.Path}, cmd.Args[1:]...)
	cmd.Path = "/proc/self/exe"
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWIPC,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
		// An ordinary user keeps across exec only what is listed. Overlays act
		// with the file capabilities of whoever mounted them.
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP,
			unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN},
		Setsid:    true,
		Pdeathsig: syscall.SIGKILL,
	}
	if f.Sealed {
		return func() {}, f.enter(cmd)
	}
	_ = os.Remove(f.path(proxySocket)) // left by an earlier command, such as "terraform version"
	listener, err := f.listen()
	if err != nil {
		return nil, f.broken(err)
	}
	if err := f.enter(cmd); err != nil {
		_ = listener.Close()
		return nil, err
	}
	return serveProxy(shimsOnly{listener, cmd.Process.Pid, f.Shared != nil}, env), nil
}

func (f *Fence) enter(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return f.broken(fmt.Errorf("creating namespaces: %w", err))
	}
	return nil
}

// withProxyAddr names the proxy's socket through a descriptor, because a
// socket's path is limited to about 100 bytes.
func (f *Fence) withProxyAddr(use func(*net.UnixAddr) error) error {
	dir, err := os.Open(f.Control)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	return use(&net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), proxySocket)})
}

// broken records why the fence could not be set up, for Err.
func (f *Fence) broken(cause error) error {
	err := fmt.Errorf("cannot set up the fence: %w", cause)
	if f.Control == "" {
		return err
	}
	// Only a new file will do, as code behind the fence may have left a link there.
	if file, openErr := os.OpenFile(f.path(brokenFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); openErr == nil {
		_, _ = file.WriteString(err.Error())
		_ = file.Close()
	}
	return err
}

// mark records t under name, unless a time is there already.
func (f *Fence) mark(name string, t time.Time) {
	err := os.Symlink(strconv.FormatInt(t.UnixNano(), 10), f.path(name))
	if err != nil && !errors.Is(err, os.ErrExist) {
		_ = f.broken(err)
	}
}
