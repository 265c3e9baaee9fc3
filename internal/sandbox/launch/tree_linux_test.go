package launch

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/sandbox/fence"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

func init() {
	// daemon leaves an orphan in a session of its own. Both lock the file in
	// their directory, and the lock is free only when both are dead.
	roles["daemon"] = func() {
		lock, _ := os.Open("lock")
		_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)
		cmd := exec.Command("/bin/sh", "-c", "(/bin/sleep 60; echo survived > lock) & echo ready")
		cmd.Stdout, cmd.ExtraFiles, cmd.SysProcAttr = os.Stdout, []*os.File{lock}, &syscall.SysProcAttr{Setsid: true}
		_ = cmd.Run()
		time.Sleep(time.Minute)
		_ = lock.Close()
	}
	// tfbisect goes through terraform-exec, which asks for the launcher to be killed with it.
	roles["tfbisect"] = func() {
		spec := role("daemon")
		spec.Stop = Gentle
		if len(os.Args) > 1 {
			spec.Fence, _ = fence.New(os.Args[1], ".")
		}
		tf, _ := Terraform(".", spec)
		tf.SetStdout(os.Stdout)
		_, err := tf.StatePull(context.Background())
		fmt.Println(err)
	}
}

func TestNoDaemonSurvives(t *testing.T) {
	testbed.NeedShell(t)
	for _, how := range []string{"cancelled", "cancelled, fenced", "killed", "killed, fenced"} {
		t.Run(how, func(t *testing.T) {
			dir, fenced := t.TempDir(), strings.HasSuffix(how, "fenced")
			if fenced {
				testbed.NeedFence(t)
			}
			lock, err := os.Create(filepath.Join(dir, "lock"))
			must(t, err)
			defer func() { _ = lock.Close() }()
			ctx, cancel := context.WithCancel(t.Context())
			var cmd *exec.Cmd
			if spec := role("daemon"); strings.HasPrefix(how, "cancelled") {
				if fenced {
					spec.Fence, err = fence.New(t.TempDir(), dir)
					must(t, err)
				}
				cmd = Command(ctx, dir, spec)
			} else {
				cmd = exec.CommandContext(ctx, spec.Path) // a cancel sends SIGKILL
				cmd.Dir, cmd.Env = dir, []string{roleVar + "=tfbisect"}
				if fenced {
					cmd.Args = append(cmd.Args, t.TempDir())
				}
			}
			rest := started(t, cmd)
			if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
				t.Error("the daemon does not hold the lock")
			}
			cancel()
			rest()
			must(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
			if text, _ := os.ReadFile(lock.Name()); len(text) > 0 {
				t.Error("the daemon ran to its end")
			}
		})
	}
}
