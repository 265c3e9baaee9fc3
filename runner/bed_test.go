package runner

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/workspace"
)

func TestMain(m *testing.M) {
	Main()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type files map[string]string

// A bed runs the real CLI on one configuration, with releases of the sample provider.
type bed struct {
	*testing.T
	job      Job
	version  *version.Version // the CLI's
	sample   tfaddr.Provider
	home     string // holds the builds and the sandboxes
	snapshot *workspace.Snapshot
}

func newBed(t *testing.T) *bed {
	t.Helper()
	cli := testbed.NeedTerraform(t)
	ask := exec.Command(cli, "version", "-json")
	ask.Env = append(os.Environ(), "CHECKPOINT_DISABLE=1")
	out, err := ask.Output()
	must(t, err)
	tmp, err := os.MkdirTemp("", "") // short enough for sockets
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(tmp) })
	b := &bed{T: t, home: t.TempDir(), sample: tfaddr.MustParseProviderSource("hashicorp/sample")}
	b.version = version.Must(version.NewVersion(decode[struct {
		Version string `json:"terraform_version"`
	}](t, string(out)).Version))
	b.job = Job{Terraform: cli, Tofu: strings.Contains(filepath.Base(cli), "tofu"), Tmp: tmp, Timeout: 2 * time.Minute}
	if b.job.Tofu {
		b.sample.Hostname = "registry.opentofu.org"
	}
	return b
}

// since reports whether the CLI is at least the given release of Terraform or of OpenTofu.
func (b *bed) since(terraform, tofu string) bool {
	if b.job.Tofu {
		terraform = tofu
	}
	return b.version.GreaterThanOrEqual(version.Must(version.NewVersion(terraform)))
}

func (b *bed) configure(config files, vars ...workspace.Var) {
	b.Helper()
	dir := b.TempDir()
	for name, text := range config {
		must(b.T, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(b.T, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	loaded, err := workspace.Load(workspace.Options{Dir: dir, Tofu: b.job.Tofu, Vars: vars})
	must(b.T, err)
	b.snapshot, err = loaded.Snapshot(b.Context(), b.home, workspace.Tools{})
	must(b.T, err)
}

// prepare readies a run of one release in a new sandbox.
func (b *bed) prepare(release string) *Run {
	b.Helper()
	mirror, err := os.MkdirTemp(b.home, "")
	must(b.T, err)
	must(b.T, testbed.Mirror(mirror, "sample", release))
	job := b.job
	job.Providers = map[tfaddr.Provider]string{}
	must(b.T, filepath.WalkDir(mirror, func(path string, _ os.DirEntry, err error) error {
		job.Providers[b.sample] = path // the last is the executable
		return err
	}))
	job.Sandbox, err = b.snapshot.Sandbox()
	must(b.T, err)
	run, err := Prepare(job)
	must(b.T, err)
	b.Cleanup(func() { must(b.T, run.Close()) })
	return run
}

// completes demands that a command ran to its end.
func (b *bed) completes(o *Outcome, err error) *Outcome {
	b.Helper()
	must(b.T, err)
	if !o.Complete {
		b.Fatalf("the command did not complete:\n%s", o.Output)
	}
	return o
}

// stateAfter returns the state that a release leaves when it applies a configuration.
func (b *bed) stateAfter(release, config string) string {
	b.Helper()
	b.configure(files{"main.tf": config})
	run := b.prepare(release)
	b.completes(run.Plan(b.Context(), true))
	b.completes(run.ApplyUnfenced())
	return b.read(run.Sandbox.State)
}

func (b *bed) read(path string) string {
	b.Helper()
	text, err := os.ReadFile(path)
	must(b.T, err)
	return string(text)
}
