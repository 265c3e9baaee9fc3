package main

import (
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/release/releasetest"
	"github.com/tfbisect/tfbisect/internal/testbed"
)

const thisPlatform = runtime.GOOS + "_" + runtime.GOARCH

// withoutTheFix is the demo's answer when 1.8.0, which has the fix, cannot be run.
const withoutTheFix = "1.2.0 good [1.3.0 1.7.0] untestable 1.9.0"

func TestUnverifiedReleaseIsNotRun(t *testing.T) {
	for reason, suffix := range map[string]string{
		"checksum mismatch": "_" + thisPlatform + ".zip",
		"signature":         "_SHA256SUMS.sig",
	} {
		t.Run(reason, func(t *testing.T) {
			l := newLab(t, demo(t))
			site := l.useSite()
			site.SetFault(releasetest.On("1.6.0"+suffix, releasetest.Always, releasetest.Corrupt))
			l.run().exits(1).says("1.6.0", reason)

			site.SetFault(releasetest.On("1.8.0"+suffix, releasetest.Always, releasetest.Corrupt))
			probe := probeOf(l.finds(withoutTheFix), "1.8.0")
			if probe.Verdict != bisect.Untestable || !strings.Contains(probe.Reason, reason) {
				t.Errorf("got %+v", probe)
			}
			if kept, _ := filepath.Glob(filepath.Join(l.cache, "builds", "sample_1.8.0*")); len(kept) > 0 {
				t.Errorf("the cache holds %q", kept)
			}
		})
	}
}

func TestMisnamedExecutableIsNotRun(t *testing.T) {
	l := newLab(t, demo(t))
	const address = "registry.terraform.io/hashicorp/sample"
	own := filepath.Join(l.home, "mirror")
	l.must(testbed.Mirror(own, address))
	l.source = []string{"--mirror", own}
	// The sample provider behaves as the release in its name, so 1.8.0 would now crash.
	name := filepath.Join(own, address, "1.8.0", thisPlatform, "terraform-provider-sample_v")
	l.must(os.Rename(name+"1.8.0", name+"1.7.0"))
	if probe := probeOf(l.finds(withoutTheFix), "1.8.0"); !strings.Contains(probe.Reason, "sample_v1.7.0") {
		t.Errorf("got %+v", probe)
	}
}

func TestZipsBehindANetrcLogin(t *testing.T) {
	l := newLab(t, demo(t))
	server := l.serve(releasetest.NetworkMirror, releasetest.Config{})
	l.source = []string{"--mirror", server.URL}
	server.SetFault(
		releasetest.On(".zip", releasetest.Always, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if user, password, _ := r.BasicAuth(); user != "me" || password != "hunter2" {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			next.ServeHTTP(w, r)
		}),
	)
	l.run().exits(1).says("401", "netrc")
	l.write(files{"../.netrc": "machine " + server.Host + " login me password hunter2\n"})
	l.finds(demoAnswer)
}
