package main

import (
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/internal/testbed/releasetest"
	"github.com/tfbisect/tfbisect/internal/trial"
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
			probe := probeOf(l.run().exits(1).report(), "1.8.0")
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

// initFrom runs the user's own init against a mirror, which it links to.
func (l *lab) initFrom(mirror string) {
	l.Helper()
	cmd := exec.Command(terraform, "-chdir="+l.dir, "init", "-upgrade", "-plugin-dir="+mirror)
	cmd.Env = append([]string{"CHECKPOINT_DISABLE=1"}, l.env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		l.Fatalf("%v\n%s", err, out)
	}
}

func TestInstalledBuildAndLockHistorySaveDownloads(t *testing.T) {
	crash := []string{`mode = "panic"`, `message = "boom"`, `from = "1.6.0"`}
	l := newLab(t, fault("1.5.1", crash...))
	l.initFrom(mirror)
	l.commit(files{".gitignore": ".terraform/\n"})
	l.write(fault("1.7.0", crash...))
	l.initFrom(mirror)
	site := l.serve(releasetest.Site, releasetest.Config{NoRanges: true})
	l.source = []string{"--releases-url", site.URL, "--releases-key", site.KeyFile}
	r := l.finds("1.5.1 good [1.6.0 1.7.0] bounded -", "--versions", "<= 1.7.0")

	// The search's second step would pass the hint, and download 1.5.0. Both the start and the hint are installed.
	want := map[string]int{"sample 1.6.0": 1}
	if got := site.Downloads(); !maps.Equal(got, want) || probeOf(r, "1.5.1").Verdict != bisect.Good {
		t.Errorf("downloaded %v, and ran %+v", got, r.Probes)
	}
}

func TestUpgradeUsesTheBuildsThatInitInstalled(t *testing.T) {
	l := newLab(t, fault("1.8.0", `mode = "none"`))
	l.initFrom(mirror)
	l.commit(files{".gitignore": ".terraform/\n"})
	l.write(fault("1.9.0", `mode = "none"`))
	l.initFrom(mirror)
	site := l.useSite()
	l.upgrades(0, "hashicorp/sample 1.8.0-1.9.0 clean use 1.9.0")
	if got := site.Downloads(); len(got) > 0 {
		t.Errorf("downloaded %v", got)
	}
}

func TestSourceOutOfReach(t *testing.T) {
	l := newLab(t, fault("1.7.0", `mode = "panic"`, `message = "boom"`, `from = "1.6.0"`))
	site := l.useSite()
	l.finds("1.1.0 bounded [1.7.0 1.7.0] bounded -", "--versions", "> 1.0.0, <= 1.7.0, != 1.2.0, != 1.3.0, "+
		"!= 1.4.0, != 1.5.0, != 1.5.1, != 1.6.0")
	site.Unplug()

	r := l.run().exits(1).says("could change the answer").report()
	if r.Outcome != report.Stopped || r.Pin != nil || *r.LastGood != "1.1.0" {
		t.Errorf("got %+v", r)
	}
	for _, p := range r.Probes {
		if cached := p.Version == "1.1.0" || p.Version == "1.7.0"; cached == (p.Cause == trial.NotFetched) {
			t.Errorf("got %+v", p)
		}
	}
	l.start("report").exits(0).says("listed on", "1.6.0 could not be tested", "Ran 2 of", "--resume")

	l.must(site.Replug())
	r = l.finds("1.5.1 good [1.6.0 3.0.0] none -", "--resume")
	if notes := strings.Join(r.Notes, "\n"); strings.Contains(notes, "out of reach") || len(r.Next) > 0 {
		t.Errorf("after the source came back: %s %q", notes, r.Next)
	}
}
