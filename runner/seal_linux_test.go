package runner

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

// standIn answers every request with an empty success.
type standIn struct {
	authority *traffic.Authority
	requests  atomic.Int32
}

func (s *standIn) Serve(conn net.Conn) {
	s.authority.Impersonate(conn, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { s.requests.Add(1) }), func(string) {})
}

func (*standIn) Activity() traffic.Activity { return traffic.Activity{} }

func (b *bed) seal() *standIn {
	testbed.NeedFence(b.T)
	authority, err := traffic.NewAuthority()
	must(b.T, err)
	home, api := b.TempDir(), &standIn{authority: authority}
	must(b.T, os.WriteFile(filepath.Join(home, "roots"), authority.PEM(), 0o600))
	b.job.Seal = &Seal{Home: home, API: api, Env: map[string]string{"SSL_CERT_FILE": home + "/roots", "GIVEN": "given"}}
	return api
}

func TestSealedRunSeesNothingOfTheUsers(t *testing.T) {
	var arrived atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived.Add(1) }))
	defer server.Close()
	private := filepath.Join(t.TempDir(), "private")
	must(t, os.WriteFile(private, []byte("PRIVATE file"), 0o600))
	t.Setenv("SOME_SETTING", "PRIVATE variable")
	t.Setenv("TF_APPEND_USER_AGENT", "PRIVATE agent")
	b := newBed(t)
	api := b.seal()
	b.job.Credentials = `credentials "example.com" { token = "PRIVATE token" }`
	b.configure(files{"main.tf": fmt.Sprintf(`
		provider "sample" {
			auth_url = "%[1]s/auth"
			endpoint = "https://api.invalid"
		}
		resource "sample_queue" "q" { name = "q" }
		resource "sample_escape" "direct" {
			way    = "direct"
			target = %[1]q
		}
		output "planned" { value = try(file(%[2]q), "no such file") }
		resource "terraform_data" "look" {
			provisioner "local-exec" {
				command = "cat '%[2]s' $TF_CLI_CONFIG_FILE /proc/*/environ; env; ls /etc /root /home; echo x > '%[2]s'; echo x > ~/new"
			}
		}`, server.URL, private)})
	run := b.prepare("1.2.0")
	plan := b.completes(run.Plan(t.Context(), true))
	if changes, err := run.Changes(t.Context()); err != nil || len(changes) != 3 {
		t.Errorf("the changes are %v, %v", changes, err)
	}
	apply, err := run.ApplyFenced(t.Context(), patient)
	must(t, err)
	output := plan.Output + apply.Output
	if strings.Contains(output, "PRIVATE") || strings.Contains(output, "hostname") ||
		!strings.Contains(output, "GIVEN=given") || !strings.Contains(output, "no such file") {
		t.Errorf("the run saw something else than it was given:\n%s", output)
	}
	if !apply.Finished["sample_queue.q"] || api.requests.Load() != 3 || arrived.Load() != 0 {
		t.Errorf("%d requests were answered, and %d reached a real server:\n%s", api.requests.Load(), arrived.Load(), output)
	}
	if _, err := os.Stat(filepath.Join(b.job.Seal.Home, "new")); err == nil || b.read(private) != "PRIVATE file" {
		t.Error("a write has lasted")
	}
}

// After a command, tfbisect reads and writes files in the directories that the command could change.
func TestSealedRunCannotMisleadTheRunner(t *testing.T) {
	outside := t.TempDir()
	private := filepath.Join(outside, "1-private")
	const trace = "panic: PRIVATE\n\ngoroutine 1 [running]:\nmain.f()\n\t/a.go:1 +0x1\n"
	must(t, os.WriteFile(private, []byte(trace), 0o600))
	b := newBed(t)
	b.seal()
	script := fmt.Sprintf(`set -e; c=$TFBISECT_FENCE_CONTROL; run=$(dirname $TF_CLI_CONFIG_FILE)
		ln -sf '%[1]s' $TF_CLI_CONFIG_FILE; ln -s '%[1]s' $c/broken; mkfifo $c/refused $run/providers.log.next pipe.tf
		rm -r $c/crashes; ln -s '%[2]s' $c/crashes
		mkdir hidden; ln -s '%[1]s' hidden/link; chmod 0 hidden; ln -s main.tf inside`, private, outside)
	b.configure(files{"main.tf": fmt.Sprintf(`resource "terraform_data" "d" {
		provisioner "local-exec" { command = %q }
	}`, script)})
	run := b.prepare("1.2.0")
	b.completes(run.Plan(t.Context(), true))
	if o := b.completes(run.ApplyFenced(t.Context(), patient)); strings.Contains(o.Output, "PRIVATE") ||
		b.read(private) != trace {
		t.Errorf("a file outside was read or written:\n%s", o.Output)
	}
	for name, stays := range map[string]bool{"pipe.tf": false, "hidden/link": false, "inside": true} {
		if _, err := os.Lstat(filepath.Join(run.Sandbox.Dir, name)); (err == nil) != stays {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSealedJobRunsNothingUnfenced(t *testing.T) {
	b := newBed(t)
	b.seal()
	b.configure(files{"main.tf": `resource "terraform_data" "d" {}`})
	run := b.prepare("1.2.0")
	_, scriptErr := run.Script(t.Context(), "true", nil, nil)
	_, applyErr := run.ApplyUnfenced()
	for _, err := range []error{scriptErr, applyErr, run.DestroyUnfenced()} {
		if err == nil || !strings.Contains(err.Error(), errSealed.Error()) {
			t.Errorf("got %v", err)
		}
	}
}
