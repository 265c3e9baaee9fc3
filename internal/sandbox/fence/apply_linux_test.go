package fence_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/tfbisect/tfbisect/internal/sandbox/fence"
	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
)

// Each provider is configured only after the one before it has made a change.
func TestTunnelsOpenUntilTheirOwnChange(t *testing.T) {
	server := newAPI(t)
	b := newBench(t, "1.0.0", strings.ReplaceAll(`
		provider "sample" {
			alias    = "a"
			auth_url = "URL/auth/a"
		}
		resource "sample_queue" "a" {
			provider = sample.a
			name     = "a"
		}
		provider "other" {
			auth_url = "URL/auth/other"
			token    = sample_queue.a.name
		}
		resource "sample_queue" "other" {
			provider = other
			name     = "other"
		}
		provider "sample" {
			alias    = "b"
			auth_url = "URL/auth/b"
			endpoint = "URL"
			token    = sample_queue.other.name
		}
		resource "sample_queue" "b" {
			provider = sample.b
			name     = "b"
		}`, "URL", server.URL))
	b.mustRun("plan", "-out=plan")
	f := newFence(t, b.dir)
	tf, err := launch.Terraform(b.dir, b.spec(f))
	must(t, err)
	var out strings.Builder
	err = tf.ApplyJSON(t.Context(), &out, tfexec.DirOrPlan("plan"))
	if err == nil || !strings.Contains(out.String(), "sample_queue.b: Creation errored") {
		t.Errorf("the last create was not refused: %v\n%s", err, &out)
	}
	for _, name := range []string{"a", "b", "other"} {
		if n := server.count("GET /auth/" + name); n != 2 {
			t.Errorf("%s authenticated %d times, want once to plan and once to apply", name, n)
		}
	}
	if n := server.count("POST"); n != 0 {
		t.Errorf("%d writes arrived", n)
	}
}

func TestReadsShutNothingAndUseTheUsersProxy(t *testing.T) {
	var asked atomic.Value
	usersProxy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { asked.Store(r.RequestURI) }))
	defer usersProxy.Close()
	b := newBench(t, "1.0.0", `
		provider "sample" { auth_url = "http://api.invalid/auth" }
		data "sample_fault" "d" { mode = "none" }
		resource "sample_queue" "q" { name = "q" }`)
	b.env["http_proxy"] = usersProxy.URL
	f := newFence(t, b.dir)
	if out, err := b.run(t.Context(), f, "plan"); err != nil || asked.Load() != "http://api.invalid/auth" {
		t.Fatalf("the proxy was asked for %v: %v\n%s", asked.Load(), err, out)
	}
	if !f.FirstChange().IsZero() || f.Refusals() != (fence.Refusals{}) || f.Crashes() != nil {
		t.Errorf("change %v, refusals %v, crashes %v; want none", f.FirstChange(), f.Refusals(), f.Crashes())
	}
}

func TestProvisionersGetNoTunnel(t *testing.T) {
	server := newAPI(t)
	inner := newBench(t, "1.0.0", fmt.Sprintf(`
		provider "sample" { auth_url = %q }
		resource "sample_queue" "q" { name = "q" }`, server.URL))
	b := newBench(t, "1.0.0", fmt.Sprintf(`
		resource "terraform_data" "d" {
			provisioner "local-exec" { command = "echo proxy=$HTTP_PROXY.; exec '%s' -chdir='%s' plan -no-color" }
		}`, inner.cli, inner.dir))
	b.env["HTTP_PROXY"] = server.URL
	out, err := b.run(t.Context(), newFence(t, b.dir), "apply", "-auto-approve")
	if err == nil || !strings.Contains(out, "proxy=.") || !strings.Contains(out, "authenticating") || server.count("") != 0 {
		t.Errorf("%d requests arrived: %v\n%s", server.count(""), err, out)
	}
}

func TestCrashIsKept(t *testing.T) {
	b := newBench(t, "1.4.0", `resource "sample_queue" "q" {
		name = "q"
		policy {}
	}`)
	f := newFence(t, b.dir)
	out, _ := b.run(t.Context(), f, "apply", "-auto-approve")
	crashes := f.Crashes()
	if len(crashes) != 1 || crashes[0].Plugin != "terraform-provider-sample_v1.4.0" ||
		!strings.HasPrefix(crashes[0].Trace, "panic: interface conversion") || !strings.Contains(crashes[0].Trace, "expandPolicy") {
		t.Errorf("crashes = %v\n%s", crashes, out)
	}
	if !strings.Contains(out, "Plugin did not respond") && !strings.Contains(out, "Request cancelled") {
		t.Errorf("Terraform did not see an ordinary crash:\n%s", out)
	}
}

func TestDrainStopsRetriesAndKeepsDiagnostics(t *testing.T) {
	server := newAPI(t)
	b := newBench(t, "1.0.0", fmt.Sprintf(`
		provider "sample" {
			endpoint = %q
			retry    = true
		}
		resource "sample_queue" "q" { name = "q" }
		resource "sample_fault" "hang" { mode = "hang" }
		resource "sample_fault" "error" {
			mode    = "error"
			message = "an earlier error"
		}`, server.URL))
	f := newFence(t, b.dir)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for r := f.Refusals(); ctx.Err() == nil && r.Last.Sub(r.First) < 500*time.Millisecond; r = f.Refusals() {
			time.Sleep(10 * time.Millisecond)
		}
	}()
	out, err := b.run(ctx, f, "apply", "-auto-approve")
	if err == nil || !strings.Contains(out, "an earlier error") || server.count("") != 0 {
		t.Errorf("%d requests arrived: %v\n%s", server.count(""), err, out)
	}
}
