//go:build unix

package launch

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

func init() {
	// Like an apply, this works until it is let go, and minds an interrupt.
	roles["working"] = func() {
		interrupts := make(chan os.Signal, 8)
		signal.Notify(interrupts, os.Interrupt)
		fmt.Println("ready")
		_, _ = io.ReadAll(os.Stdin)
		fmt.Printf("done after %d interrupts", len(interrupts))
	}
	roles["dispositions"] = func() {
		fmt.Print(signal.Ignored(syscall.SIGHUP), signal.Ignored(os.Interrupt))
	}
	// This plays tfbisect, which outlasts the terminal's signals.
	roles["foreground"] = func() {
		signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGHUP)
		launchGently("working")
	}
	roles["background"] = func() { launchGently("dispositions") }
}

func gently(name string) *exec.Cmd {
	spec := role(name)
	spec.Stop = Gentle
	return Command(context.Background(), ".", spec)
}

func launchGently(name string) {
	cmd := gently(name)
	cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
	_ = cmd.Run()
}

func TestGentleProgramOutlastsTheTerminal(t *testing.T) {
	foreground := exec.Command(role("").Path)
	foreground.Env, foreground.SysProcAttr = []string{roleVar + "=foreground"}, &syscall.SysProcAttr{Setpgid: true}
	for name, c := range map[string]struct {
		cmd     *exec.Cmd
		signals []syscall.Signal
	}{
		"the foreground group": {foreground, []syscall.Signal{syscall.SIGINT, syscall.SIGHUP, syscall.SIGHUP}},
		"the launcher":         {gently("working"), []syscall.Signal{syscall.SIGHUP, syscall.SIGHUP}},
	} {
		work, err := c.cmd.StdinPipe()
		must(t, err)
		rest := started(t, c.cmd)
		for _, sig := range c.signals {
			must(t, syscall.Kill(-c.cmd.Process.Pid, sig))
			time.Sleep(100 * time.Millisecond) // for it to do harm, if it can
		}
		must(t, work.Close())
		if got := rest(); got != "done after 0 interrupts" {
			t.Errorf("signals to %s: got %q", name, got)
		}
	}
}

func TestIgnoredSignalsStayIgnored(t *testing.T) {
	testbed.NeedShell(t)
	// A handled signal is not inherited as ignored, however these tests were started.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGHUP)
	defer signal.Reset(os.Interrupt, syscall.SIGHUP)
	for ignored, want := range map[string]string{"USR1": "false false", "HUP": "true false", "HUP INT": "true true"} {
		cmd := exec.Command("/bin/sh", "-c", `trap '' `+ignored+`; exec "$0"`, role("").Path)
		cmd.Env = []string{roleVar + "=background"}
		if got, err := cmd.Output(); string(got) != want {
			t.Errorf("with %s ignored: got %q and %v, want %q", ignored, got, err, want)
		}
	}
}
