package fence_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tfbisect/tfbisect/internal/sandbox/fence"
	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
	"github.com/tfbisect/tfbisect/internal/sandbox/plugin"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

// toolsVar names a directory with copies of the CLI and the provider, for a rerun
// as a user who cannot read the originals.
const toolsVar = "FENCE_TEST_TOOLS"

func tools(t testing.TB) (cli, provider string) {
	if dir := os.Getenv(toolsVar); dir != "" {
		return filepath.Join(dir, "cli"), filepath.Join(dir, "provider")
	}
	return testbed.NeedTerraform(t), testbed.NeedProvider(t)
}

func newFence(t testing.TB, writable ...string) *fence.Fence {
	testbed.NeedFence(t)
	f, err := fence.New(t.TempDir(), writable...)
	must(t, err)
	return f
}

// A bench is a sandbox with the sample provider installed twice, as
// example.com/test/sample and example.com/test/other.
type bench struct {
	t         testing.TB
	dir, cli  string
	env       map[string]string
	providers map[string]string
	// shared has the fence start the sample provider, rather than Terraform.
	shared bool
	// reads are what the gate passes.
	reads traffic.Policy
}

// shortDir makes a directory for a socket, which is writable behind f.
func (b *bench) shortDir(f *fence.Fence) string {
	dir, err := os.MkdirTemp(b.env["TMPDIR"], "")
	must(b.t, err)
	f.Writable = append(f.Writable, dir)
	return dir
}

func newBench(t testing.TB, release, config string) *bench {
	cli, provider := tools(t)
	b := &bench{t: t, dir: t.TempDir(), cli: cli, providers: map[string]string{}}
	tmp, err := os.MkdirTemp("", "tf") // short, as it holds sockets
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(tmp) })
	b.env = map[string]string{
		"PATH": os.Getenv("PATH"), "HOME": t.TempDir(), "TMPDIR": tmp, "CHECKPOINT_DISABLE": "1",
		"TF_CLI_CONFIG_FILE": filepath.Join(b.dir, "cli.tfrc"), "TF_DISABLE_PLUGIN_TLS": "1",
	}
	for _, name := range []string{"sample", "other"} {
		b.providers[name] = filepath.Join(t.TempDir(), "terraform-provider-"+name+"_v"+release)
		must(t, os.Symlink(provider, b.providers[name]))
	}
	b.write("versions.tf", `terraform {
		required_providers {
			sample = { source = "example.com/test/sample" }
			other  = { source = "example.com/test/other" }
		}
	}`)
	b.write("main.tf", config)
	return b
}

func (b *bench) write(name, text string) {
	must(b.t, os.WriteFile(filepath.Join(b.dir, name), []byte(text+"\n"), 0o600))
}

// spec runs the CLI behind f, or unconfined if f is nil.
func (b *bench) spec(f *fence.Fence) launch.Spec {
	var overrides string
	for name, executable := range b.providers {
		dir := filepath.Dir(executable)
		if f != nil {
			var err error
			dir, err = f.Shim(executable, b.reads)
			must(b.t, err)
		}
		if f != nil && b.shared && name == "sample" {
			f.Shared = &plugin.Shared{
				Source: "example.com/test/sample", Executable: filepath.Join(dir, filepath.Base(executable)),
				Dir: b.shortDir(f), Types: []string{"sample_escape", "sample_queue", "sample_request"},
			}
		}
		overrides += fmt.Sprintf("%q = %q\n", "example.com/test/"+name, dir)
	}
	b.write("cli.tfrc", "provider_installation {\ndev_overrides {\n"+overrides+"}\n}")
	return launch.Spec{Path: b.cli, Env: b.env, Fence: f, Stop: launch.Drain}
}

func (b *bench) run(ctx context.Context, f *fence.Fence, args ...string) (string, error) {
	out, err := launch.Command(ctx, b.dir, b.spec(f), append([]string{args[0], "-no-color"}, args[1:]...)...).CombinedOutput()
	if f != nil {
		must(b.t, f.Err())
	}
	return string(out), err
}

func (b *bench) mustRun(args ...string) {
	b.t.Helper()
	if out, err := b.run(b.t.Context(), nil, args...); err != nil {
		b.t.Fatalf("%v: %v\n%s", args, err, out)
	}
}

// An api records the requests that reach it, as "METHOD /path".
type api struct {
	*httptest.Server
	mu   sync.Mutex
	seen []string
}

func newAPI(t testing.TB) *api { return startAPI(t, httptest.NewServer) }

func startAPI(t testing.TB, start func(http.Handler) *httptest.Server) *api {
	a := &api{}
	a.Server = start(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.seen = append(a.seen, r.Method+" "+r.URL.Path)
	}))
	t.Cleanup(a.Close)
	return a
}

// trust makes the server's certificate one of the user's roots.
func (b *bench) trust(server *api) {
	b.write("roots.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	b.env["SSL_CERT_FILE"] = filepath.Join(b.dir, "roots.pem")
}

func (a *api) count(prefix string) (n int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, request := range a.seen {
		if strings.HasPrefix(request, prefix) {
			n++
		}
	}
	return n
}
