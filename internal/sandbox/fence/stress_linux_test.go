//go:build stress

package fence_test

import (
	"cmp"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

func TestStress(t *testing.T) {
	applies, err := strconv.Atoi(cmp.Or(os.Getenv("TFBISECT_STRESS_APPLIES"), "200"))
	must(t, err)
	server, secure := newAPI(t), startAPI(t, httptest.NewTLSServer)
	// The first request leaves an idle connection for the queues to reuse.
	b := newBench(t, "1.0.0", fmt.Sprintf(`
		provider "sample" {
			endpoint  = %[1]q
			auth_url  = "%[1]s/auth"
			keep_open = %[2]q
		}
		resource "sample_queue" "q" {
			count = 7
			name  = "q${count.index}"
		}
		resource "sample_escape" "e" {
			for_each = toset(["proxy", "kept", "direct"])
			way      = each.key
			target   = %[2]q
		}`, secure.URL, server.Listener.Addr()))
	b.trust(secure)
	b.mustRun("plan", "-out=plan")
	ctx := t.Context()
	for range runtime.NumCPU() {
		go func() {
			for ctx.Err() == nil {
				runtime.Gosched()
			}
		}()
	}
	for i := 1; i <= applies; i++ {
		must(t, os.RemoveAll(filepath.Join(b.dir, "terraform.tfstate")))
		b.shared, b.reads = i%2 == 0, []traffic.Policy{traffic.Nothing, traffic.Fetches}[i/2%2]
		out, _ := b.run(ctx, newFence(t, b.dir), "apply", "-parallelism=10", "plan")
		auths, all := secure.count("GET /auth"), secure.count("")+server.count("")
		if tried := strings.Count(out, ": Creating..."); tried != 10 || auths != 1+i || all != auths {
			t.Fatalf("apply %d: %d changes tried, %d authentications, %d requests leaked\n%s", i, tried, auths, all-auths, out)
		}
	}
	t.Logf("%d applies tried %d changes and leaked no request", applies, applies*10)
}
