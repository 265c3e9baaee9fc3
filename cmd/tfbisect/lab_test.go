package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/internal/testbed/golden"
	"github.com/tfbisect/tfbisect/internal/testbed/releasetest"
	"github.com/tfbisect/tfbisect/runner"
)

// The tests run this binary as tfbisect, against real Terraform and the sample provider.
const asMain = "TFBISECT_TEST_AS_MAIN"

var terraform, provider, mirror string

func TestMain(m *testing.M) {
	runner.Main()
	if os.Getenv(asMain) != "" {
		main()
	}
	flag.Parse()
	passOnNoIgnoredSignal()
	if !testing.Short() {
		if err := setUp(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	m.Run()
	_ = os.RemoveAll(mirror)
}

// passOnNoIgnoredSignal lets the tests run under nohup or in the background. tfbisect goes on ignoring a signal that its
// parent ignores, but not one that its parent catches.
func passOnNoIgnoredSignal() {
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
}

func setUp() (err error) {
	if terraform, err = testbed.Terraform(); err != nil {
		return err
	}
	if provider, err = testbed.Provider(); err != nil {
		return err
	}
	if mirror, err = os.MkdirTemp("", "mirror"); err != nil {
		return err
	}
	return errors.Join(
		testbed.Mirror(mirror, "registry.terraform.io/hashicorp/sample"),
		testbed.Mirror(mirror, "registry.opentofu.org/hashicorp/sample"),
		testbed.Mirror(mirror, "example.com/acme/sample"),
	)
}

type files map[string]string

// pinned starts a configuration that uses one release of the sample provider.
func pinned(version string) string {
	return fmt.Sprintf("terraform {\n  required_providers {\n    sample = { source = \"hashicorp/sample\", version = %q }\n  }\n}\n", version)
}

// fault is a configuration with one data source that misbehaves as the arguments say.
func fault(version string, arguments ...string) files {
	return files{"main.tf": pinned(version) + "data \"sample_fault\" \"it\" {\n" + strings.Join(arguments, "\n") + "\n}\n"}
}

// stateOf makes a state file. Each resource is TYPE.NAME, then its attributes as JSON.
func stateOf(resources ...string) string {
	var entries []string
	for pair := range slices.Chunk(resources, 2) {
		kind, name, _ := strings.Cut(pair[0], ".")
		entries = append(entries, fmt.Sprintf(`{"mode":"managed","type":%q,"name":%q,"provider":"provider[\"registry.terraform.io/hashicorp/sample\"]",`+
			`"instances":[{"schema_version":0,"attributes":%s}]}`, kind, name, pair[1]))
	}
	return `{"version":4,"terraform_version":"1.0.0","serial":1,"lineage":"test","outputs":{},"resources":[` + strings.Join(entries, ",") + "]}"
}

// The demo's crash is a refresh panic with an untestable stretch inside it.
const demoAnswer = "1.2.0 good [1.3.0 1.7.0] good 1.8.0"

func demo(t *testing.T) files {
	t.Helper()
	found := files{}
	for _, name := range []string{"main.tf", "terraform.tfstate"} {
		found[name] = read(t, filepath.Join("..", "..", "testdata", "demo", name))
	}
	return found
}

// A lab is a user's machine: a home directory with a configuration in it.
type lab struct {
	*testing.T
	home, dir, cache string
	env              []string
	// source holds the flags that say where providers come from.
	source []string
	// refusals counts the calls of refuses, across copies of the lab.
	refusals *int
}

func newLab(t *testing.T, config files) *lab {
	t.Helper()
	testbed.Long(t, "Terraform and the sample provider")
	t.Parallel()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	l := &lab{T: t, home: home, dir: filepath.Join(home, "my cönfig"), cache: filepath.Join(home, "cache"), source: []string{"--mirror", mirror}}
	l.refusals = new(int)
	bin := filepath.Join(home, "bin")
	l.must(os.Mkdir(bin, 0o755))
	l.must(os.Symlink(terraform, filepath.Join(bin, filepath.Base(terraform))))
	// Should anything reach for a public host, it meets a closed port.
	l.env = []string{asMain + "=1", "HOME=" + home, "PATH=" + bin + ":/usr/bin:/bin", "TFBISECT_CACHE_DIR=" + l.cache, "HTTPS_PROXY=http://127.0.0.1:9"}
	l.write(config)
	return l
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// need puts a program of this machine's on the user's PATH, or skips the test.
func (l *lab) need(program, howToInstall string) {
	l.Helper()
	path := testbed.Need(l.T, program, howToInstall)
	l.must(os.Symlink(path, filepath.Join(l.home, "bin", filepath.Base(path))))
}

// write adds files, relative to the configuration. Scripts become executable.
func (l *lab) write(config files) {
	l.Helper()
	for name, text := range config {
		path, mode := filepath.Join(l.dir, name), fs.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		l.must(os.MkdirAll(filepath.Dir(path), 0o755))
		l.must(os.WriteFile(path, []byte(text), mode))
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// An output may be read while it is being written.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// A process is one tfbisect command.
type process struct {
	*lab
	cmd            *exec.Cmd
	stdout, stderr output
}

func (l *lab) start(args ...string) *process {
	l.Helper()
	return l.prepare(args...).begin()
}

// prepare returns a command that has not begun.
func (l *lab) prepare(args ...string) *process {
	l.Helper()
	self, err := os.Executable()
	l.must(err)
	p := &process{lab: l, cmd: exec.CommandContext(l.Context(), self, args...)}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = l.home, l.env, &p.stdout, &p.stderr
	return p
}

func (p *process) begin() *process {
	p.Helper()
	p.must(p.cmd.Start())
	return p
}

// noFence is in every refusal from fence.Check.
const noFence = "the fence that keeps an apply from changing anything"

// exits waits for the command, and demands an exit code.
// It skips the test if the command needs the fence, and this system cannot have one.
func (p *process) exits(code int) *process {
	p.Helper()
	_ = p.cmd.Wait()
	if strings.Contains(p.stderr.String()+p.stdout.String(), noFence) {
		testbed.NeedFence(p.T)
	}
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.Fatalf("%q exited with %d, want %d\n%s\n%s", p.cmd.Args[1:], got, code, p.stderr.String(), p.stdout.String())
	}
	return p
}

// These differ in a message from run to run.
var (
	datedName = regexp.MustCompile(`\d{8}-\d{6}-\w+`)
	loopback  = regexp.MustCompile(`(127\.0\.0\.1|localhost):\d+`)
)

// refuses demands exit code 1, and the error that testdata/errors.golden has for this point in the test.
func (p *process) refuses() *process {
	p.Helper()
	_, message, found := strings.Cut("\n"+p.exits(1).stderr.String(), "\ntfbisect: ")
	if !found {
		p.Fatalf("%q gave no error:\n%s", p.cmd.Args[1:], p.stderr.String())
	}
	message = strings.NewReplacer(p.home, "$HOME", mirror, "$MIRROR").Replace(message)
	message = datedName.ReplaceAllLiteralString(message, "$ID")
	message = loopback.ReplaceAllLiteralString(message, "$SERVER")
	*p.refusals++
	golden.CheckEntry(p.T, "errors", fmt.Sprint(p.Name(), " ", *p.refusals), message)
	return p
}

// says demands values in the command's output, such as an address, a version or a flag. Wording goes in golden files.
func (p *process) says(phrases ...string) *process {
	p.Helper()
	all := p.stderr.String() + p.stdout.String()
	for _, phrase := range phrases {
		if !strings.Contains(all, phrase) {
			p.Errorf("%q did not say %q:\n%s", p.cmd.Args[1:], phrase, all)
		}
	}
	return p
}

func (p *process) report() *report.Report {
	p.Helper()
	var r report.Report
	if err := json.Unmarshal([]byte(p.stdout.String()), &r); err != nil {
		p.Fatalf("no JSON report: %v\n%s", err, p.stderr.String())
	}
	return &r
}

// run starts `tfbisect run` on the configuration, with a JSON report.
func (l *lab) run(flags ...string) *process {
	l.Helper()
	return l.start(slices.Concat([]string{"run", l.dir, "--format", "json"}, l.source, flags)...)
}

// finds runs a search and demands its answer, written as in demoAnswer, and an untouched directory.
func (l *lab) finds(want string, flags ...string) *report.Report {
	l.Helper()
	before := l.contents(l.dir)
	p := l.run(flags...).exits(0)
	r := p.report()
	show := func(field *string) string { return *cmp.Or(field, new("-")) }
	got := fmt.Sprintf("%s %s [%s %s] %s %s", show(r.LastGood), show(r.Before), show(r.Introduced), show(r.LastBad), show(r.After), show(r.Fixed))
	if got != want {
		l.Fatalf("%q found %s, want %s\n%s", flags, got, want, p.stderr.String())
	}
	for _, named := range []*string{r.LastGood, r.Introduced, r.LastBad, r.Fixed} {
		if named != nil && probeOf(r, *named).Runs == 0 {
			l.Errorf("%s is named but was not run", *named)
		}
	}
	if !maps.Equal(before, l.contents(l.dir)) {
		l.Error("the configuration's directory changed")
	}
	return r
}

func probeOf(r *report.Report, version string) report.Probe {
	if i := slices.IndexFunc(r.Probes, func(p report.Probe) bool { return p.Version == version }); i >= 0 {
		return r.Probes[i]
	}
	return report.Probe{}
}

// contents gives the mode and a hash of everything in a directory.
func (l *lab) contents(dir string) map[string]string {
	l.Helper()
	found := map[string]string{}
	l.must(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			data, _ := os.ReadFile(path)
			found[path] = fmt.Sprintf("%v %x", info.Mode(), sha256.Sum256(data))
		}
		return err
	}))
	return found
}

// serve starts a source of the sample provider's releases.
func (l *lab) serve(start func(releasetest.Config) (*releasetest.Server, error), config releasetest.Config) *releasetest.Server {
	l.Helper()
	if config.Products == nil {
		config.Products = []releasetest.Product{{Type: "sample", Executable: provider, Versions: testbed.Releases}}
	}
	server, err := start(config)
	l.must(err)
	l.Cleanup(server.Close)
	if l.source = nil; server.CAFile != "" {
		l.env = append(l.env, "SSL_CERT_FILE="+server.CAFile)
	}
	return server
}

func (l *lab) useSite(products ...releasetest.Product) *releasetest.Server {
	site := l.serve(releasetest.Site, releasetest.Config{Products: products})
	l.source = []string{"--releases-url", site.URL, "--releases-key", site.KeyFile}
	return site
}

// eventually waits for something that another process brings about.
func (l *lab) eventually(what string, holds func() bool) {
	l.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.Fatalf("gave up waiting until %s", what)
		}
	}
}
