//go:build unix

package process

import (
	"os/exec"
	"syscall"
	"testing"
)

func TestExitCode(t *testing.T) {
	for script, want := range map[string]int{"exit 0": 0, "exit 3": 3, "kill -KILL $$": 137} {
		cmd := exec.Command("/bin/sh", "-c", script)
		err := cmd.Run()
		if cmd.ProcessState == nil {
			t.Fatal(err)
		}
		if got := ExitCode(cmd.ProcessState.Sys().(syscall.WaitStatus)); got != want {
			t.Errorf("%s: got %d, want %d", script, got, want)
		}
	}
}
