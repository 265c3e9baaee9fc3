package fence_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tfbisect/tfbisect/internal/sandbox/fence"
	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

func TestCheck(t *testing.T) {
	testbed.NeedFence(t)
	scratch := filepath.Join(t.TempDir(), strings.Repeat("longer than a socket's path ", 5))
	must(t, os.Mkdir(scratch, 0o700))
	must(t, fence.Check(t.Context(), scratch))
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestFailsClosed(t *testing.T) {
	const variable = "FENCE_TEST_NO_NAMESPACES"
	if os.Getenv(variable) == "" {
		rerun(t, asRoot(), variable, t.Name())
		return
	}
	// The limit belongs to the rerun's own user namespace.
	must(t, os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0))
	err := fence.Check(t.Context(), t.TempDir())
	for _, want := range []string{"sysctl -w user.max_user_namespaces=", "on the host"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("Check does not mention %q: %v", want, err)
		}
	}
	dir := t.TempDir()
	f, err := fence.New(t.TempDir(), dir) // newFence would skip the test
	must(t, err)
	err = launch.Command(t.Context(), dir, launch.Spec{Path: "sh", Fence: f}, "-c", ": > ran").Run()
	if _, statErr := os.Stat(filepath.Join(dir, "ran")); err == nil || statErr == nil || f.Err() == nil {
		t.Errorf("the command was not refused: %v, %v, %v", err, statErr, f.Err())
	}
}

func TestHomeIsThrowaway(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	token := filepath.Join(home, ".cloud", "token")
	must(t, os.Mkdir(filepath.Dir(token), 0o700))
	must(t, os.WriteFile(token, []byte("old "), 0o600))
	spec := launch.Spec{Path: "sh", Env: map[string]string{"HOME": home, "PATH": os.Getenv("PATH")}, Fence: newFence(t, dir)}
	out, err := launch.Command(t.Context(), dir, spec, "-ec", "printf new >> ~/.cloud/token; cp ~/.cloud/token copy; rm -r ~/.cloud").CombinedOutput()
	inside, _ := os.ReadFile(filepath.Join(dir, "copy"))
	outside, _ := os.ReadFile(token)
	if err != nil || string(inside) != "old new" || string(outside) != "old " {
		t.Errorf("inside %q, outside %q: %v\n%s", inside, outside, err, out)
	}
}

func TestNoPrivileges(t *testing.T) {
	const variable = "FENCE_TEST_INHERITED"
	if os.Getenv(variable) == "" {
		dir := t.TempDir()
		inherited, err := os.Create(filepath.Join(t.TempDir(), "inherited"))
		must(t, err)
		defer func() { _ = inherited.Close() }()
		self, err := os.Executable()
		must(t, err)
		spec := launch.Spec{Path: self, Env: map[string]string{variable: inherited.Name()}, Fence: newFence(t, dir)}
		cmd := launch.Command(t.Context(), dir, spec, "-test.v", "-test.run=^"+t.Name()+"$")
		cmd.ExtraFiles = []*os.File{inherited}
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
			t.Errorf("%v\n%s", err, out)
		}
		return
	}
	status, err := os.ReadFile("/proc/self/status")
	must(t, err)
	for _, want := range []string{"CapPrm:\t0000000000000000", "CapBnd:\t0000000000000000", "CapAmb:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"} {
		if !strings.Contains(string(status), want) {
			t.Errorf("no %q in\n%s", want, status)
		}
	}
	for _, path := range []string{"/proc", "/sys", "/dev/null"} {
		var fs unix.Statfs_t
		if err := unix.Statfs(path, &fs); err != nil || fs.Flags&unix.ST_RDONLY == 0 {
			t.Errorf("%s is not read-only: %v", path, err)
		}
	}
	if target, _ := os.Readlink("/proc/self/fd/3"); target == os.Getenv(variable) {
		t.Error("a file from outside is still open")
	}
	// Without the filter, these arguments get another answer and do nothing.
	if _, err := unix.Socket(unix.AF_VSOCK, -1, 0); err != unix.EAFNOSUPPORT {
		t.Errorf("AF_VSOCK: %v", err)
	}
	for _, call := range []uintptr{unix.SYS_IO_URING_SETUP, unix.SYS_ADD_KEY, unix.SYS_MOUNT} {
		if _, _, errno := unix.Syscall(call, 0, 0, 0); errno != unix.ENOSYS {
			t.Errorf("system call %d: %v", call, errno)
		}
	}
}

func BenchmarkEnter(b *testing.B) {
	dir := b.TempDir()
	for name, f := range map[string]*fence.Fence{"launcher": nil, "fence": newFence(b, dir)} {
		b.Run(name, func(b *testing.B) {
			spec := launch.Spec{Path: "true", Env: map[string]string{"HOME": os.Getenv("HOME")}, Fence: f}
			for b.Loop() {
				must(b, launch.Command(b.Context(), dir, spec).Run())
			}
		})
	}
}
