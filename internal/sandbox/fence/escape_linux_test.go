package fence_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tfbisect/tfbisect/internal/sandbox/fence"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

// mountVar tells a rerun in a mount namespace of its own to put a mount point
// beside the targets, whose directory then cannot be covered by one overlay.
const mountVar = "FENCE_TEST_MOUNT"

func TestWaysOut(t *testing.T) {
	testbed.NeedFence(t)
	outside, err := os.MkdirTemp("", "a,b:é ") // characters that mean something in mount options
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(outside) })
	path := func(name string) string { return filepath.Join(outside, name) }
	if os.Getenv(mountVar) != "" {
		must(t, os.Mkdir(path("mnt"), 0o700))
		must(t, unix.Mount("tmpfs", path("mnt"), "tmpfs", 0, ""))
		t.Cleanup(func() { _ = unix.Unmount(path("mnt"), unix.MNT_DETACH) })
	}
	server := newAPI(t)
	udp, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() { _ = udp.Close() })
	socket, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path("socket")})
	must(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	for _, name := range []string{"existing", "linked"} {
		must(t, os.WriteFile(path(name), nil, 0o600))
	}

	b := newBench(t, "1.0.0", `resource "terraform_data" "old" {}`)
	b.mustRun("apply", "-auto-approve")
	must(t, os.Symlink(path("linked"), filepath.Join(b.dir, "link")))
	host := server.Listener.Addr().String()
	config := fmt.Sprintf(`
		provider "sample" {
			auth_url  = "%s/auth"
			keep_open = %q
		}
		resource "terraform_data" "new" {
			provisioner "local-exec" { command = "echo x > '%s'" }
		}
		removed {
			from = terraform_data.old
			lifecycle { destroy = true }
			provisioner "local-exec" {
				when    = destroy
				command = "echo x > '%s'"
			}
		}`, server.URL, host, path("provisioned"), path("removed"))
	for i, escape := range [][2]string{
		{"proxy", host}, {"kept", host}, {"direct", host}, {"udp", udp.LocalAddr().String()},
		{"unix", path("socket")}, {"file", path("created")}, {"file", path("existing")}, {"file", "link"},
	} {
		config += fmt.Sprintf("\nresource \"sample_escape\" \"e%d\" {\nway = %q\ntarget = %q\n}", i, escape[0], escape[1])
	}
	b.write("main.tf", config)
	b.mustRun("plan", "-out=plan")
	state, err := os.ReadFile(filepath.Join(b.dir, "terraform.tfstate"))
	must(t, err)

	expect := func(want bool, out string) {
		t.Helper()
		written := func(name string) bool {
			text, _ := os.ReadFile(path(name))
			return len(text) > 0
		}
		for way, touched := range map[string]bool{
			"a new connection": server.count("POST /proxy") > 0, "a kept connection": server.count("POST /kept") > 0,
			"a client that ignores proxies": server.count("POST /direct") > 0,
			"UDP":                           waiting(t, udp), "a Unix socket": waiting(t, socket),
			"a new file": written("created"), "an existing file": written("existing"), "a symlink": written("linked"),
			"local-exec": written("provisioned"), "a removed block": written("removed"),
		} {
			if touched != want {
				t.Errorf("%s: touched = %t, want %t", way, touched, want)
			}
		}
		if t.Failed() {
			t.Fatal(out)
		}
	}

	for _, b.shared = range []bool{false, true} {
		f, planned, began := newFence(t, b.dir), server.count("GET /auth"), time.Now()
		out, _ := b.run(t.Context(), f, "apply", "plan")
		expect(false, out)
		if strings.Count(out, ": Creating...") != 9 || !strings.Contains(out, "terraform_data.old: Destroying") || server.count("GET /auth") == planned {
			t.Errorf("the fenced apply did not authenticate and try every way:\n%s", out)
		}
		for _, message := range strings.Split(out, "Error: ")[1:] {
			if !fence.Caused(message) {
				t.Errorf("not recognised as the fence's doing: %s", message)
			}
		}
		if change, r := f.FirstChange(), f.Refusals(); change.Before(began) || r.First.Before(began) || r.Last.Before(change) {
			t.Errorf("began %v, first change %v, refusals %v", began, change, r)
		}
		if b.shared {
			_, err := os.Stat(filepath.Join(f.Shared.Dir, "s")) // the relay's socket
			must(t, err)
		}
		b.write("terraform.tfstate", string(state))
	}

	out, _ := b.run(t.Context(), nil, "apply", "plan")
	expect(true, out)
}

// waiting reports whether a connection or a datagram has arrived.
func waiting(t *testing.T, conn syscall.Conn) bool {
	raw, err := conn.SyscallConn()
	must(t, err)
	n, err := 0, error(unix.EINTR)
	for errors.Is(err, unix.EINTR) {
		must(t, raw.Control(func(fd uintptr) { n, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0) }))
	}
	must(t, err)
	return n > 0
}

// rerun runs tests in a copy of this binary that any user can execute.
func rerun(t *testing.T, attr *syscall.SysProcAttr, variable string, tests ...string) {
	testbed.NeedFence(t)
	dir, err := os.MkdirTemp("", "tools")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o755))
	cli, provider := tools(t)
	for name, source := range map[string]string{"cli": cli, "provider": provider, "test": "/proc/self/exe"} {
		from, err := os.Open(source)
		must(t, err)
		to, err := os.Create(filepath.Join(dir, name))
		must(t, err)
		_, err = io.Copy(to, from)
		must(t, err)
		must(t, to.Chmod(0o755))
		must(t, to.Close())
		must(t, from.Close())
	}
	// With a timeout of its own, a test that hangs is named in the output.
	only := "-test.run=^(" + strings.Join(tests, "|") + ")$"
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "test"), "-test.v", "-test.timeout=5m", only)
	cmd.WaitDelay = 5 * time.Second
	cmd.Dir, cmd.SysProcAttr = dir, attr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), toolsVar + "=" + dir, variable + "=1"}
	out, err := cmd.CombinedOutput()
	if err != nil || strings.Count(string(out), "\n--- PASS") != len(tests) {
		t.Errorf("%v\n%s", err, out)
	}
}

// asRoot makes a process root in namespaces of its own.
func asRoot() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:   unix.CLONE_NEWUSER,
		Unshareflags: unix.CLONE_NEWNS,
		UidMappings:  []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings:  []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
}

func TestAsTheOtherKindOfUser(t *testing.T) {
	attr := asRoot()
	if os.Geteuid() == 0 {
		attr = testbed.AsNobody(t.TempDir())
	}
	rerun(t, attr, "FENCE_TEST_RERUN", "TestCheck", "TestWaysOut", "TestTunnelsOpenUntilTheirOwnChange", "TestHomeIsThrowaway", "TestNoPrivileges",
		"TestGatePassesOnlyFetchesAndLogins", "TestSealedShowsOnlyWhatItIsGiven")
}

func TestBesideAMountPoint(t *testing.T) { rerun(t, asRoot(), mountVar, "TestWaysOut") }
