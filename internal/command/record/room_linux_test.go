package record

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

// onSmallDisk records an apply with its scratch directory on a file system of that size, and returns the output.
// The provisioner finds that directory in $SMALL.
func onSmallDisk(t *testing.T, size, command string) (u *user, output string) {
	testbed.NeedFence(t)
	testbed.Need(t, "mount", "apt-get install mount")
	u = newUser(t, provisioner(command))
	cmd := exec.Command("sh", "-c", `mount -t tmpfs -o size=$0 tmpfs "$SMALL" && exec "$@"`, size,
		must(os.Executable()), u.cli, "apply", "-auto-approve")
	cmd.Dir = u.dir
	cmd.Env = append(u.recordEnv(), "SMALL="+u.scratch)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	text, err := cmd.CombinedOutput()
	if _, statErr := os.Stat(u.out); err != nil || !u.stateHas("sample_queue") || statErr == nil {
		t.Fatalf("the apply did not go as usual, or was recorded: %v\n%s", err, text)
	}
	return u, string(text)
}

func TestWithLittleRoomNothingIsKept(t *testing.T) {
	u, output := onSmallDisk(t, "2m", `ls -A "$SMALL" >written`)
	before, _, _ := strings.Cut(output, "sample_queue")
	if kept := must(os.ReadFile(filepath.Join(u.dir, "written"))); len(kept) > 0 ||
		!strings.Contains(before, "will not be recorded: under 64 MiB is free") {
		t.Errorf("while the command ran, the disk held %q:\n%s", kept, output)
	}
}

func TestRoomIsGivenBackWhenTheCommandNeedsIt(t *testing.T) {
	const fillAndWait = `set -e; test -d "$SMALL"/*/taken; head -c 20000000 /dev/zero >"$SMALL/large"
		for try in $(seq 600); do test -d "$SMALL"/*/taken || exit 0; sleep 0.1; done; exit 1`
	if _, output := onSmallDisk(t, "80m", fillAndWait); !strings.Contains(output, "no recording was made: under 64") {
		t.Errorf("the cause is not named:\n%s", output)
	}
}
