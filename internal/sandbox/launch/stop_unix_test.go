//go:build unix

package launch

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

func init() {
	// Like Terraform, this ends only when it has been interrupted and its child is gone.
	roles["patient"] = func() {
		interrupts := make(chan os.Signal, 1)
		signal.Notify(interrupts, os.Interrupt)
		_ = sleeper().Wait()
		<-interrupts
		fmt.Print("diagnostics")
	}
	roles["saving"] = func() {
		interrupts := make(chan os.Signal, 8)
		signal.Notify(interrupts, os.Interrupt)
		provider := sleeper()
		<-interrupts
		time.Sleep(Drain.grace() + 200*time.Millisecond)
		pid, _ := syscall.Wait4(provider.Process.Pid, nil, syscall.WNOHANG, nil)
		fmt.Printf("%d more interrupts, child alive: %t", len(interrupts), pid == 0)
	}
}

func TestStopModes(t *testing.T) {
	for _, c := range []struct {
		role string
		stop StopMode
		out  string
		code int
	}{
		{"patient", Kill, "", 137},
		{"patient", Drain, "diagnostics", 0},
		{"sleep", Drain, "", 137},
		{"saving", Gentle, "0 more interrupts, child alive: true", 0},
	} {
		t.Run(fmt.Sprint(c.role, c.stop), func(t *testing.T) {
			t.Parallel()
			spec := role(c.role)
			spec.Stop = c.stop
			ctx, cancel := context.WithCancel(t.Context())
			cmd := Command(ctx, t.TempDir(), spec)
			rest := started(t, cmd)
			cancel()
			time.Sleep(100 * time.Millisecond)
			_ = cmd.Process.Signal(os.Interrupt) // a second Ctrl-C
			if out := rest(); out != c.out || cmd.ProcessState.ExitCode() != c.code {
				t.Errorf("got %q and %v, want %q and %d", out, cmd.ProcessState, c.out, c.code)
			}
		})
	}
}

func TestSignalBecomesExitCode(t *testing.T) {
	testbed.NeedShell(t)
	cmd := Command(t.Context(), t.TempDir(), Spec{Path: "sh"}, "-c", "kill -TERM $$")
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 128+int(syscall.SIGTERM) {
		t.Error(err)
	}
}
