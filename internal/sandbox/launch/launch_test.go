package launch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

// roleVar makes the test binary play a program to be launched.
const roleVar = "LAUNCH_TEST_ROLE"

var roles = map[string]func(){
	"echo": func() {
		in, _ := io.ReadAll(os.Stdin)
		fmt.Printf("%q %q %q %q", os.Args[1:], in, os.Getenv("ODD"), os.Getenv("LAUNCH_TEST_OUTER")+os.Getenv(orderVar))
		os.Exit(3)
	},
	// sleep holds stdout open, so the end of that pipe shows that it has died.
	"sleep": func() {
		signal.Ignore(os.Interrupt)
		fmt.Println("ready")
		time.Sleep(time.Minute)
		fmt.Println("survived")
	},
	"parent": func() { _ = sleeper().Wait() },
	"leave": func() {
		sleeper()
		_, _ = io.ReadAll(os.Stdin)
	},
}

func TestMain(m *testing.M) {
	Main()
	if play := roles[os.Getenv(roleVar)]; play != nil {
		play()
		os.Exit(0)
	}
	os.Exit(m.Run())
}

func role(name string) Spec {
	self, _ := os.Executable()
	return Spec{Path: self, Env: map[string]string{roleVar: name, "GORACE": "atexit_sleep_ms=0"}}
}

// sleeper starts a process that sleeps, without a launcher.
func sleeper() *exec.Cmd {
	const name = "sleep"
	cmd := exec.Command(role(name).Path)
	cmd.Env, cmd.Stdout = append(os.Environ(), roleVar+"="+name), os.Stdout
	_ = cmd.Start()
	return cmd
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// started waits until cmd's tree is ready. rest returns its remaining output
// once every process that holds the pipe has ended.
func started(t *testing.T, cmd *exec.Cmd) (rest func() string) {
	r, w, err := os.Pipe()
	must(t, err)
	cmd.Stdout, cmd.Stderr = w, w
	must(t, cmd.Start())
	must(t, w.Close())
	reader := bufio.NewReader(r)
	if line, _ := reader.ReadString('\n'); line != "ready\n" {
		t.Fatalf("got %q instead of ready", line)
	}
	return func() string {
		out, _ := io.ReadAll(reader)
		_, _ = r.Close(), cmd.Wait()
		return string(out)
	}
}

func TestEverythingPassesThrough(t *testing.T) {
	t.Setenv("LAUNCH_TEST_OUTER", "inherited")
	spec := role("echo")
	spec.Env["ODD"] = "a=b\n\"é"
	cmd := Command(t.Context(), t.TempDir(), spec, "a b", "", "-x")
	cmd.Stdin = strings.NewReader("in")
	out, _ := cmd.Output()
	if want := `["a b" "" "-x"] "in" "a=b\n\"é" ""`; string(out) != want || cmd.ProcessState.ExitCode() != 3 {
		t.Errorf("got %s and exit %d, want %s and 3", out, cmd.ProcessState.ExitCode(), want)
	}
	if len(cmd.Args) != 4 {
		t.Errorf("the launcher has arguments of its own: %q", cmd.Args)
	}
}

func TestMissingProgram(t *testing.T) {
	dir := t.TempDir()
	if err := Command(t.Context(), dir, Spec{Path: "no-such-program"}).Run(); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("a name: %v", err)
	}
	cmd := Command(t.Context(), dir, Spec{Path: filepath.Join(dir, "gone")})
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != exitCannotStart || !strings.Contains(string(out), "gone") {
		t.Errorf("a path: %v, %s", cmd.ProcessState, out)
	}
}

func TestCancelKillsTheTree(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	rest := started(t, Command(ctx, t.TempDir(), role("parent")))
	cancel()
	if out := rest(); out != "" {
		t.Error(out)
	}
}

func TestNothingOutlivesTheProgram(t *testing.T) {
	cmd := Command(t.Context(), t.TempDir(), role("leave"))
	stdin, err := cmd.StdinPipe()
	must(t, err)
	rest := started(t, cmd)
	must(t, stdin.Close())
	if out := rest(); out != "" || !cmd.ProcessState.Success() {
		t.Errorf("%v: %s", cmd.ProcessState, out)
	}
}

func TestTerraformGetsVariablesThatTheLibraryForbids(t *testing.T) {
	cli := testbed.NeedTerraform(t)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(`
		variable "x" {}
		output "o" { value = "${var.x} in ${terraform.workspace}" }`), 0o600))
	log := filepath.Join(dir, "log")
	tf, err := Terraform(dir, Spec{Path: cli, Env: map[string]string{
		"HOME": dir, "APPDATA": dir, "TMP": dir, "CHECKPOINT_DISABLE": "1",
		"TF_VAR_x": "given", "TF_WORKSPACE": "staging", "TF_LOG": "info", "TF_LOG_PATH": log,
	}})
	must(t, err)
	var out strings.Builder
	tf.SetStdout(&out)
	_, err = tf.Plan(t.Context(), tfexec.Lock(false))
	must(t, err)
	if logged, _ := os.ReadFile(log); !strings.Contains(out.String(), "given in staging") || len(logged) == 0 {
		t.Errorf("%d bytes logged\n%s", len(logged), &out)
	}
}
