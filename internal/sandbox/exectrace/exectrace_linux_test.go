package exectrace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// marking follows every program, and gives MARK to those whose arguments hold the word "marked".
func marking(p Program) Decision {
	decision := Decision{Follow: marking, MayExec: true}
	if slices.Contains(p.Args, "marked") {
		kept := slices.DeleteFunc(slices.Clone(p.Env), func(entry string) bool { return entry == "DROP=1" })
		decision.Env = append(kept, "MARK=a b")
	}
	return decision
}

func start(t *testing.T, cmd *exec.Cmd, privileged func(string)) (wait func() syscall.WaitStatus) {
	t.Helper()
	wait, err := Start(cmd, Job{
		Rule: marking, Privileged: privileged,
		Failed: func(path string, err error) { t.Errorf("%s: %v", path, err) },
	})
	if err != nil {
		t.Fatal(err)
	}
	return wait
}

func TestOnlyTheChosenProgramGetsAnotherEnvironment(t *testing.T) {
	testbed.NeedShell(t)
	const show = `sh -c 'echo "$0:$MARK:$DROP:${#LARGE}"'`
	cmd := exec.Command("sh", "-c", show+" plain; "+show+" marked; ("+show+" marked); "+show+" plain; exit 7")
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "DROP=1", "LARGE=" + strings.Repeat("x", 100_000)}
	var output bytes.Buffer
	cmd.Stdout = &output
	status := start(t, cmd, nil)()
	const want = "plain::1:100000\nmarked:a b::100000\nmarked:a b::100000\nplain::1:100000\n"
	if output.String() != want || status.ExitStatus() != 7 {
		t.Errorf("exit %d with:\n%s", status.ExitStatus(), output.String())
	}
}

func TestAPrivilegedProgramIsLetGoBeforeItStarts(t *testing.T) {
	testbed.NeedShell(t)
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	program := filepath.Join(dir, "sh")
	if err := errors.Join(disk.CopyFile(shell, program, 0o755), os.Chmod(program, os.ModeSetuid|0o755)); err != nil {
		t.Fatal(err)
	}
	const showTracer = `./sh -c 'while read k v; do case $k in TracerPid:) echo $v;; esac; done </proc/$$/status; exit 3'`
	for _, script := range []string{showTracer + "; exit $?", "exec " + showTracer} {
		cmd := exec.Command("sh", "-c", script)
		cmd.Dir = dir
		var output bytes.Buffer
		cmd.Stdout = &output
		var told []string
		status := start(t, cmd, func(path string) { told = append(told, path) })()
		if output.String() != "0\n" || status.ExitStatus() != 3 || !slices.Equal(told, []string{"./sh"}) {
			t.Errorf("%s: exit %d, traced by %q, told of %q", script, status.ExitStatus(), output.String(), told)
		}
	}
	if _, err := Start(exec.Command(program), Job{Rule: marking}); !errors.Is(err, ErrCannotTrace) {
		t.Errorf("as the command itself: %v", err)
	}
}

func TestSignalsWorkAsUsual(t *testing.T) {
	testbed.NeedShell(t)
	cmd := exec.Command("sh", "-c", `kill -STOP $$; echo continued; kill -TERM $$`)
	output, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stdout = input
	wait := start(t, cmd, nil)
	_ = input.Close()
	_ = output.SetReadDeadline(time.Now().Add(300 * time.Millisecond))
	if _, err := output.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("it did not stay stopped: %v", err)
	}
	_ = output.SetReadDeadline(time.Time{})
	ended := make(chan syscall.WaitStatus)
	go func() { ended <- wait() }()
	for {
		_ = cmd.Process.Signal(syscall.SIGCONT) // again, as it may not have stopped yet
		select {
		case status := <-ended:
			if text, _ := io.ReadAll(output); string(text) != "continued\n" || status.Signal() != syscall.SIGTERM {
				t.Errorf("it wrote %q and ended with %v", text, status)
			}
			return
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func TestOtherChildrenAreLeftAlone(t *testing.T) {
	testbed.NeedShell(t)
	cmd := exec.Command("sh", "-c", "read line")
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	wait := start(t, cmd, nil)
	for code := range 20 {
		other := exec.Command("sh", "-c", fmt.Sprint("exit ", code))
		_ = other.Run()
		if other.ProcessState.ExitCode() != code {
			t.Errorf("another child's exit code %d became %d", code, other.ProcessState.ExitCode())
		}
	}
	_ = input.Close()
	wait()
}

func TestNewTablesSayWhatTheOldOnesDid(t *testing.T) {
	entries := rapid.SliceOf(rapid.StringMatching(`[A-C]=[a-c]{0,9}`))
	property := rapid.Custom(func(t *rapid.T) [2][]string {
		return [2][]string{entries.Draw(t, "old"), entries.Draw(t, "new")}
	})
	for seed := range 200 {
		example := property.Example(seed)
		const top = 1 << 16
		memory := make([]byte, top)
		before := stack{args: []uint64{1, 2}, auxiliary: []uint64{6, 0, 0, 0}}
		for _, entry := range example[0] {
			before.env = append(before.env, uint64(len(memory)))
			memory = append(memory, entry+"\x00"...)
		}
		address, content := before.withEnv(top, example[0], example[1])
		copy(memory[address:], content)
		after, err := readStack(bytes.NewReader(memory[address:]))
		if err != nil || address%16 != 0 || address+uint64(len(content)) != top {
			t.Fatalf("seed %d: %d bytes at %d: %v", seed, len(content), address, err)
		}
		var env []string
		for _, at := range after.env {
			entry, _, _ := strings.Cut(string(memory[at:]), "\x00")
			env = append(env, entry)
		}
		diff := cmp.Diff(before.args, after.args) + cmp.Diff(before.auxiliary, after.auxiliary)
		if diff != "" || !slices.Equal(env, example[1]) {
			t.Fatalf("seed %d: got %q, want %q\n%s", seed, env, example[1], diff)
		}
	}
}
