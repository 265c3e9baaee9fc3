package runner

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

// inOwnMounts runs the test again where it can mount file systems, and reports whether this is that run.
func inOwnMounts(t *testing.T) bool {
	t.Helper()
	const mark = "RUNNER_TEST_OWN_MOUNTS"
	if os.Getenv(mark) != "" {
		return true
	}
	testbed.NeedFence(t)
	cmd := exec.Command("/proc/self/exe", "-test.run", "^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), mark+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	return false
}

func mountSmallDisk(t *testing.T, dir, options string) {
	t.Helper()
	must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, options))
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
}

func TestFullDiskIsNoOutcome(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	demandFull := func(name, dir string, err error) {
		if err == nil || !strings.Contains(err.Error(), "the disk is full at "+dir) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for name, options := range map[string]string{"no room": "size=4k", "no inodes": "nr_inodes=4"} {
		b := newBed(t)
		mountSmallDisk(t, b.job.Tmp, options)
		b.configure(files{"main.tf": token})
		_, err := b.prepare("1.2.0").Plan(t.Context(), true)
		demandFull(name, b.job.Tmp, err)
	}

	b := newBed(t)
	b.configure(files{"main.tf": token})
	run := b.prepare("1.2.0")
	mountSmallDisk(t, run.Sandbox.Root, "size=4m")
	run.Sandbox.Dir = run.Sandbox.Root
	_, err := run.Script(t.Context(), "cat /dev/zero >big 2>&-; sleep 2; rm big", nil, nil)
	demandFull("full for a while, and silently", run.Sandbox.Root, err)
}

func TestErrorAboutAnotherFullDiskIsAFailure(t *testing.T) {
	const message = "write /srv/data: no space left on device"
	b := newBed(t)
	b.configure(files{"main.tf": "data \"sample_fault\" \"f\" {\nmode = \"error\"\nmessage = \"" + message + "\"\n}"})
	o, err := b.prepare("1.2.0").Plan(t.Context(), false)
	must(t, err)
	if o.Failure == nil || !strings.Contains(o.Failure.Message, message) {
		t.Errorf("got %+v", o)
	}
}
