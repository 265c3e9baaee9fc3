package record

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/tfbisect/tfbisect/internal/lab/source/recording"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/runner"
)

// outVar makes the test binary a program that records its arguments, as signals need a process of their own.
const outVar = "RECORD_TEST_OUT"

func TestMain(m *testing.M) {
	runner.Main()
	Main()
	if out := os.Getenv(outVar); out != "" {
		code, err := Run(context.Background(), Job{
			Out: out, Args: os.Args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
			Providers: strings.Fields(os.Getenv("RECORD_TEST_PROVIDERS")),
			Scratch: func() (string, func(), error) {
				dir, err := os.MkdirTemp(os.Getenv("RECORD_TEST_SCRATCH"), "")
				return dir, func() { _ = os.RemoveAll(dir) }, err
			},
		})
		if err != nil {
			fmt.Fprintln(os.Stderr, "refused:", err)
			code = 99
		}
		os.Exit(code)
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A user has an initialised configuration, and one TLS server that is both their API and their backend.
type user struct {
	t                 *testing.T
	dir, out, scratch string
	cli               string
	named             string // the providers given with --provider
	env               []string
	// held is told when a POST for the queue "slow" arrives, which then waits for release.
	held, release chan struct{}

	mu       sync.Mutex
	requests []string
	state    []byte
}

func (u *user) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if r.Method == http.MethodPost && r.URL.Path == "/queues/slow" {
		close(u.held)
		<-u.release
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case r.URL.Path != "/state":
		u.requests = append(u.requests, r.Method+" "+r.URL.Path+" "+r.Header.Get("Authorization"))
		if r.URL.Path == "/queues/large" {
			_, _ = w.Write(make([]byte, 4000))
		}
	case r.Method == http.MethodPost:
		u.state = body
	default:
		_, _ = w.Write(u.state)
	}
}

func (u *user) sent() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.requests)
}

func (u *user) stored() []byte {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.state
}

// startFrom gives the backend a state, and forgets the requests so far.
func (u *user) startFrom(state []byte) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.state = state
	u.requests = nil
}

func newUser(t *testing.T, resources string) *user {
	t.Parallel()
	home := t.TempDir()
	u := &user{
		t: t, dir: filepath.Join(home, "my config"), out: filepath.Join(home, "out.tfrec"), scratch: t.TempDir(),
		named: "sample",
		cli:   testbed.NeedTerraform(t), held: make(chan struct{}), release: make(chan struct{}),
	}
	server := httptest.NewTLSServer(u)
	t.Cleanup(server.Close)
	u.write("../ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	u.env = []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + home,
		"CHECKPOINT_DISABLE=1",
		"SSL_CERT_FILE=" + home + "/ca.pem",
		"TF_VAR_token=the-token",
		"TF_VAR_other_project=private",
		"SAMPLE_SECRET=the-secret",
		"SAMPLE_SIZE=1",
	}
	u.write("main.tf", fmt.Sprintf(`
		terraform {
		  required_providers {
		    sample = { source = "registry.terraform.io/hashicorp/sample" }
		  }
		  backend "http" { address = "%s/state" }
		}
		variable "token" {}`, server.URL))
	u.write("provider.tf", fmt.Sprintf(`
		provider "sample" {
		  endpoint = "%[1]s"
		  auth_url = "%[1]s/whoami"
		  token    = var.token
		}`, server.URL))
	u.write("resources.tf", resources)
	if err := testbed.Mirror(home+"/mirror", "registry.terraform.io/hashicorp/sample", "1.4.0"); err != nil {
		t.Fatal(err)
	}
	initialise := exec.Command(u.cli, "init", "-plugin-dir="+home+"/mirror")
	initialise.Dir, initialise.Env = u.dir, u.env
	if output, err := initialise.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return u
}

func (u *user) write(name, text string) {
	_ = os.MkdirAll(u.dir, 0o700)
	if err := os.WriteFile(filepath.Join(u.dir, name), []byte(text), 0o600); err != nil {
		u.t.Fatal(err)
	}
}

// A started is `record` at work, in a process group of its own. Its output goes to a file, which its children share.
type started struct {
	*exec.Cmd
	log string
}

func (u *user) start(stdin string, args ...string) started {
	return u.startWith(strings.NewReader(stdin), args...)
}

func (u *user) startWith(stdin io.Reader, args ...string) started {
	s := started{
		exec.Command(must(os.Executable()), append([]string{u.cli}, args...)...),
		filepath.Join(u.t.TempDir(), "log"),
	}
	log := must(os.Create(s.log))
	defer func() { _ = log.Close() }()
	s.Dir = u.dir
	s.Env = u.recordEnv()
	s.Stdin, s.Stdout, s.Stderr, s.SysProcAttr = stdin, log, log, &syscall.SysProcAttr{Setpgid: true}
	if err := s.Start(); err != nil {
		u.t.Fatal(err)
	}
	return s
}

// recordEnv makes the test binary run `record`.
func (u *user) recordEnv() []string {
	return append(slices.Clone(u.env),
		outVar+"="+u.out, "RECORD_TEST_SCRATCH="+u.scratch, "RECORD_TEST_PROVIDERS="+u.named)
}

func (s started) output() string { return string(must(os.ReadFile(s.log))) }

// want waits for the end, and checks the exit code and the last line.
func (s started) want(t *testing.T, code int, lastLine string) {
	t.Helper()
	_ = s.Wait()
	lines := strings.Split(strings.TrimSpace(s.output()), "\n")
	if s.ProcessState.ExitCode() != code || !strings.Contains(lines[len(lines)-1], lastLine) {
		t.Fatalf("exit %d, want %d with %q in the last line:\n%s", s.ProcessState.ExitCode(), code, lastLine, s.output())
	}
}

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for end := time.Now().Add(2 * time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// recorded returns the manifest, each call's method and path, and the state.
func (u *user) recorded() (m recording.Manifest, calls []string, state string) {
	r := must(recording.Open(u.out))
	defer func() { _ = r.Close() }()
	if err := r.ReadCalls(func(archive io.Reader) error {
		return har.Read(archive, func(c har.Call) error {
			calls = append(calls, c.Request.Method+" "+c.Request.URL.Path+" "+c.Request.Header.Get("Authorization"))
			return nil
		})
	}); err != nil {
		u.t.Fatal(err)
	}
	text, _ := os.ReadFile(must(r.Unpack(u.t.TempDir())).State)
	return r.Manifest, calls, string(text)
}

func (u *user) stateHas(text string) bool {
	return strings.Contains(string(u.stored()), text)
}

func (u *user) scratchIsEmpty() bool { return len(must(os.ReadDir(u.scratch))) == 0 }

func TestRecordsAnApplyThatCrashes(t *testing.T) {
	u := newUser(t, `resource "sample_queue" "old" { name = "old" }`)
	u.start("yes\n", "apply").want(t, 0, "holds secrets")
	u.write("new.tf", "variable \"name\" {}\nresource \"sample_queue\" \"new\" {\n name = var.name\n read_back = true\n}")
	u.startFrom(u.stored())
	u.start("", "apply", "-auto-approve", "-var", "name=fresh", "-parallelism=1").want(t, 1, "tfbisect run "+u.out)

	m, calls, state := u.recorded()
	sent := func(token string) []string {
		return []string{
			"GET /whoami " + token,
			"GET /queues/old " + token,
			"GET /whoami " + token,
			"POST /queues/fresh " + token,
		}
	}
	if diff := cmp.Diff(sent("Bearer the-token"), u.sent()) + cmp.Diff(sent(har.Placeholder), calls); diff != "" {
		t.Errorf("what the API got, and what was kept:\n%s", diff)
	}
	if !strings.Contains(state, `"old"`) || strings.Contains(state, "fresh") {
		t.Errorf("the state is not that from before the command: %s", state)
	}
	want := recording.Manifest{
		Format:      1,
		Command:     "apply",
		Failed:      true,
		Options:     []string{"-parallelism=1"},
		CLI:         m.CLI,
		Workspace:   "default",
		Providers:   []recording.Provider{{Address: "registry.terraform.io/hashicorp/sample", Version: "1.4.0"}},
		Dir:         u.dir[1:],
		VarFiles:    []string{".variables/0001-var.tfvars.json"},
		Variables:   map[string]string{"token": "the-token"},
		Settings:    map[string]string{"SAMPLE_SIZE": "1"},
		Credentials: []string{"SAMPLE_SECRET"},
		Named:       []string{"sample"},
	}
	if diff := cmp.Diff(want, m); diff != "" {
		t.Error(diff)
	}
	if mode := must(os.Stat(u.out)).Mode().Perm(); mode != 0o600 || !u.scratchIsEmpty() {
		t.Errorf("the file has mode %o, or copies are left behind", mode)
	}
}

func TestARecordedFailureIsNeverReplaced(t *testing.T) {
	u := newUser(t, "resource \"sample_queue\" \"a\" {\n name = \"a\"\n read_back = true\n}")
	u.start("", "plan", "-detailed-exitcode").want(t, 2, "recorded 1 call in")
	u.start("", "apply", "-auto-approve").want(t, 1, "recorded 3 calls")
	crash := string(must(os.ReadFile(u.out)))
	for _, kept := range []string{"out.1.tfrec", "out.2.tfrec"} {
		declined := u.start("no\n", "apply")
		if declined.want(t, 1, "holds secrets"); !strings.Contains(declined.output(), kept) {
			t.Errorf("%s is not named:\n%s", kept, declined.output())
		}
	}
	if string(must(os.ReadFile(filepath.Join(filepath.Dir(u.out), "out.1.tfrec")))) != crash {
		t.Error("the first recording that was kept is not that of the crash")
	}
}

func TestRecordsAPlanAndItsApply(t *testing.T) {
	u := newUser(t, `resource "sample_queue" "a" { name = "a" }`)
	u.start("", "plan", "-out=saved", "-detailed-exitcode", "-target=sample_queue.a").want(t, 2, "into the same file")
	u.named = "" // the plan's recording remembers it
	u.start("", "apply", "saved").want(t, 0, "recorded 3 calls")
	if m, _, _ := u.recorded(); m.Command != "apply" || !slices.Equal(m.Options, []string{"-target=sample_queue.a"}) {
		t.Errorf("recorded %s %q", m.Command, m.Options)
	}
	u.start("", "apply", "saved").want(t, 1, "lacks that plan's reads") // Terraform refuses a stale plan
}

func TestTheCommandOutlivesItsRecording(t *testing.T) {
	const queue = `resource "sample_queue" "a" { name = "a" }`
	for name, spoil := range map[string]func(*user){
		"is not a recording":    func(u *user) { u.out = filepath.Join(u.dir, "main.tf") },
		"there is no directory": func(u *user) { u.out = filepath.Join(u.dir, "missing", "out") },
		"no such file":          func(u *user) { u.scratch = filepath.Join(u.dir, "missing") },
		"read only once": func(u *user) {
			u.env = append(u.env, "TF_CLI_ARGS=-var-file=/dev/stdin")
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, queue)
			spoil(u)
			u.start(`token = "piped"`, "apply", "-auto-approve").want(t, 0, name)
			if !u.stateHas("sample_queue") ||
				!strings.Contains(string(must(os.ReadFile(u.dir+"/main.tf"))), "backend") {
				t.Error("the apply did not go as usual")
			}
		})
	}
}

func TestOtherCommandsAreNotRun(t *testing.T) {
	newUser(t, "").start("", "state", "list").want(t, 99, "give plan, apply or destroy")
}

const slowThenFast = `
	resource "sample_queue" "slow" { name = "slow" }
	resource "sample_queue" "next" { name = "after-${sample_queue.slow.id}" }`

func TestTerraformGetsEachInterruptOnce(t *testing.T) {
	for name, send := range map[string]func(pid int) error{
		"to the group":      func(pid int) error { return syscall.Kill(-pid, syscall.SIGINT) },
		"to tfbisect alone": func(pid int) error { return syscall.Kill(pid, syscall.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, slowThenFast+"\n"+`resource "sample_fault" "wait" {
				mode     = "none"
				delay_ms = 4000
			}`)
			s := u.start("", "apply", "-auto-approve")
			<-u.held
			if err := send(s.Process.Pid); err != nil {
				t.Fatal(err)
			}
			until(t, "the interrupt", func() bool { return strings.Contains(s.output(), "Interrupt received") })
			close(u.release)
			s.want(t, 1, "holds secrets")
			if strings.Contains(s.output(), "Two interrupts") {
				t.Errorf("Terraform was interrupted twice:\n%s", s.output())
			}
		})
	}
}

// A shell takes the terminal back once tfbisect has stopped, and a Terraform that still ran would read the user's `fg`.
func TestCtrlZStopsTerraformFirst(t *testing.T) {
	u := newUser(t, slowThenFast)
	s := u.start("", "apply", "-auto-approve")
	<-u.held
	if err := syscall.Kill(-s.Process.Pid, syscall.SIGTSTP); err != nil {
		t.Fatal(err)
	}
	until(t, "tfbisect to stop", func() bool { return len(runningThreads(strconv.Itoa(s.Process.Pid))) == 0 })
	found := false
	for _, file := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", s.Process.Pid))) {
		for _, child := range strings.Fields(string(must(os.ReadFile(file)))) {
			if !strings.HasPrefix(string(must(os.ReadFile("/proc/"+child+"/cmdline"))), u.cli) {
				continue
			}
			found = true
			if running := runningThreads(child); len(running) > 0 {
				t.Errorf("Terraform's threads %q still run", running)
			}
		}
	}
	if err := syscall.Kill(-s.Process.Pid, syscall.SIGCONT); err != nil || !found {
		t.Errorf("Terraform was found: %v; %v", found, err)
	}
	close(u.release)
	s.want(t, 0, "holds secrets")
}

func runningThreads(pid string) (running []string) {
	for _, file := range must(filepath.Glob("/proc/" + pid + "/task/*/status")) {
		status, _ := os.ReadFile(file) // empty if the thread has ended
		if len(status) > 0 && !strings.Contains(strings.ToLower(string(status)), "state:\tt") {
			running = append(running, file)
		}
	}
	return running
}

func TestAFirstApplyInANewWorkspace(t *testing.T) {
	u := newUser(t, `resource "sample_queue" "a" { name = "a" }`)
	u.write("main.tf", "variable \"token\" {}\n"+
		"terraform {\n required_providers {\n sample = { source = \"registry.terraform.io/hashicorp/sample\" }\n }\n}\n")
	if err := os.Remove(filepath.Join(u.dir, ".terraform", "terraform.tfstate")); err != nil {
		t.Fatal(err)
	}
	u.env = append(u.env, "TF_WORKSPACE=new")
	u.start("", "apply", "-auto-approve").want(t, 0, "holds secrets")
}

func TestTrafficOutlivesTfbisect(t *testing.T) {
	u := newUser(t, slowThenFast)
	s := u.start("", "apply", "-auto-approve")
	<-u.held
	_ = s.Process.Kill()
	_ = s.Wait()
	close(u.release)
	until(t, "the state", func() bool { return u.stateHas("after-slow") })
	until(t, "the copies to go", u.scratchIsEmpty)
}

// A shell script dies of a signal at once, while the Terraform that it started goes on to finish its changes.
func TestTrafficOutlivesAWrapper(t *testing.T) {
	for name, killsTfbisect := range map[string]bool{"alone": false, "and tfbisect": true} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, `resource "sample_fault" "wait" {
				mode     = "none"
				delay_ms = 4000
			}
			resource "sample_queue" "next" { name = "after-${sample_fault.wait.id}" }`)
			u.wrap(`echo $$ >wrapper; "$CLI" "$@"; exit $?`)
			s := u.start("", "apply", "-auto-approve")
			until(t, "the first change", func() bool { return strings.Contains(s.output(), "Creating...") })
			if killsTfbisect {
				_ = s.Process.Kill()
			}
			wrapper := must(os.ReadFile(filepath.Join(u.dir, "wrapper")))
			_ = syscall.Kill(must(strconv.Atoi(strings.TrimSpace(string(wrapper)))), syscall.SIGTERM)
			_ = s.Wait()
			until(t, "the end", func() bool {
				return strings.Contains(s.output(), "Apply complete") || strings.Contains(s.output(), "Error:")
			})
			if !u.stateHas("after-sample") {
				t.Errorf("the apply did not go as usual:\n%s", s.output())
			}
			until(t, "the copies to go", u.scratchIsEmpty)
		})
	}
}

// forwarderOf finds the forwarder among a process's children.
func forwarderOf(t *testing.T, parent int) int {
	for _, path := range must(filepath.Glob("/proc/[0-9]*")) {
		line, _ := os.ReadFile(path + "/cmdline")
		status, _ := os.ReadFile(path + "/status")
		if string(line) == "tfbisect-forwarder\x00" &&
			strings.Contains(string(status), fmt.Sprintf("PPid:\t%d\n", parent)) {
			return must(strconv.Atoi(filepath.Base(path)))
		}
	}
	t.Fatal("there is no forwarder")
	return 0
}

func TestTrafficOutlivesTheForwarder(t *testing.T) {
	u := newUser(t, `resource "sample_queue" "a" { name = "a" }`)
	prompt, typing := io.Pipe()
	s := u.startWith(prompt, "apply")
	until(t, "the prompt", func() bool { return strings.Contains(s.output(), "Enter a value") })
	_ = syscall.Kill(forwarderOf(t, s.Process.Pid), syscall.SIGKILL)
	must(io.WriteString(typing, "yes\n"))
	_ = typing.Close()
	if s.want(t, 0, "no recording was made"); !u.stateHas("sample_queue") {
		t.Error("the apply did not go as usual")
	}
}

func TestTrafficOutlivesAFullDisk(t *testing.T) {
	u := newUser(t, slowThenFast+"\n"+`resource "sample_queue" "large" {
		name       = "large"
		depends_on = [sample_queue.slow]
	}`)
	s := u.start("", "apply", "-auto-approve")
	<-u.held
	if err := unix.Prlimit(forwarderOf(t, s.Process.Pid), unix.RLIMIT_FSIZE, &unix.Rlimit{}, nil); err != nil {
		t.Fatal(err)
	}
	close(u.release)
	if s.want(t, 0, "file too large"); !u.stateHas("after-slow") || !u.stateHas("large") {
		t.Error("the apply did not go as usual")
	}
	if _, err := os.Stat(u.out); err == nil {
		t.Error("half a recording was left")
	}
}

func TestOnlyNamedProfilesAreKept(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"a.tf": `provider "aws" { profile = "prod" }`,
		"aws":  "[default]\nregion=a\n[profile prod]\nregion = b\n[profile dev]\n[profile private]\nregion = c\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got := awsProfiles(dir, map[string]string{"profile": "dev"}, map[string]string{"AWS_CONFIG_FILE": dir + "/aws"})
	if diff := cmp.Diff(map[string]string{"prod": "b", "dev": ""}, got); diff != "" {
		t.Error(diff)
	}
}
