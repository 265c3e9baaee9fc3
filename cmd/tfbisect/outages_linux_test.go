package main

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/testbed"
	"github.com/tfbisect/tfbisect/internal/trial"
)

func TestModuleThatCannotBeFetchedForAWhile(t *testing.T) {
	l := newLab(t, nil)
	repo := testbed.NewGit(filepath.Join(l.home, "module"))
	for minor, module := range []files{
		{"main.tf": "resource {"},
		fault("1.2.0", `mode = "none"`),
		fault("1.2.0", `mode = "error"`),
		fault("1.2.0", `mode = "error"`, "# again"),
	} {
		repo.Commit("Release", module)
		repo.Run("tag", fmt.Sprintf("v1.%d.0", minor))
	}
	l.must(repo.Err)
	git, err := exec.LookPath("git")
	l.must(err)
	down := filepath.Join(l.home, "down")
	l.write(files{
		"main.tf": fmt.Sprintf("module \"app\" { source = \"git::file://%s?ref=v1.3.0\" }", repo.Dir),
		"../down": "",
		"../flaky/git": fmt.Sprintf("#!/bin/sh\n[ -e %q ] && case \"$*\" in *v1.1.0*) exit 128 ;; esac\nexec %q \"$@\"\n",
			down, git),
	})
	l.env = append(l.env, "PATH="+filepath.Join(l.home, "flaky")+":"+filepath.Join(l.home, "bin")+":/usr/bin:/bin")

	r := l.run("--module", "app").exits(1).says("1.1.0 could not be tested now").report()
	if r.Outcome != report.Stopped || r.Cleared || probeOf(r, "1.1.0").Cause != trial.NotFetched ||
		probeOf(r, "1.0.0").Cause != trial.NoBuild {
		t.Errorf("got %+v", r)
	}
	l.must(os.Remove(down))
	l.finds("1.1.0 good [1.2.0 1.3.0] none -", "--module", "app", "--resume")
}

func TestUpgradeToTheNewestWithTheSourceDown(t *testing.T) {
	l := newLab(t, fault("3.0.0", `mode = "none"`))
	site := l.useSite()
	l.run().exits(2)
	site.Unplug()
	l.upgrades(1, "hashicorp/sample 3.0.0-unknown untestable")
	if r := l.run().exits(1).report(); r.Outcome != report.Stopped {
		t.Errorf("got %+v", r)
	}
}

// queueAt is a configuration whose refresh reads from an API.
func queueAt(api *httptest.Server, version, more string) files {
	return files{
		"main.tf": pinned(version) + fmt.Sprintf("provider \"sample\" { endpoint = %q }\n", api.URL) +
			"resource \"sample_queue\" \"q\" { name = \"q\" }\n" + more,
		"terraform.tfstate": stateOf("sample_queue.q", `{"id":"q","name":"q"}`),
	}
}

const crashAfterQueue = "data \"sample_fault\" \"f\" {\nmode = \"panic\"\nfrom = \"1.3.0\"\nuntil = \"1.5.0\"\n" +
	"depends_on = [sample_queue.q]\n}"

func TestResumeAfterAnOutageOfTheAPI(t *testing.T) {
	var down atomic.Bool
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(api.Close)
	l := newLab(t, queueAt(api, "1.4.0", crashAfterQueue))
	const few = ">= 1.2.0, <= 1.5.0"
	down.Store(true)
	if r := l.run("--fail-on", "replace").exits(1).says("could not be tested").report(); r.Outcome != report.NotTested {
		t.Errorf("got %+v", r)
	}
	l.start("reduce", l.dir, "--mirror", mirror, "--match", "panic", "--out", "small").exits(1).says("could not be tested")
	if r := l.run("--versions", few).exits(1).says("reads like an outage").report(); r.Outcome != report.Stopped || r.Cleared {
		t.Errorf("got %+v", r)
	}
	down.Store(false)
	l.finds("1.2.0 good [1.3.0 1.4.0] good 1.5.0", "--versions", few, "--resume")
}

func TestCheckTellsAReleasesErrorFromAnOutage(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	t.Cleanup(api.Close)
	l := newLab(t, suiteOf(map[string]files{
		"new":    fault("1.2.0", `mode = "error"`, `message = "status 429"`, `from = "1.3.0"`, `until = "1.4.0"`),
		"gone":   fault("1.2.0", `mode = "error"`, `message = "status 500"`, `until = "1.3.0"`),
		"outage": queueAt(api, "1.2.0", ""),
	}))
	_, got := l.check(2, "--candidate", "1.3.0", "--baseline", "1.2.0")
	want := map[string]report.Status{"new": report.Regressed, "gone": report.Fixed, "outage": report.Untestable}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

// lockedAPI serves one request at a time, slowly, and refuses any other meanwhile.
func lockedAPI(t *testing.T) *httptest.Server {
	var lock sync.Mutex
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !lock.TryLock() {
			w.WriteHeader(http.StatusConflict)
			return
		}
		defer lock.Unlock()
		time.Sleep(time.Second)
	}))
	t.Cleanup(api.Close)
	return api
}

func TestPlansThatCollide(t *testing.T) {
	l := newLab(t, queueAt(lockedAPI(t), "1.4.0", crashAfterQueue))
	r := l.finds("1.2.0 good [1.3.0 1.4.0] good 1.5.0", "--jobs", "3", "--versions", ">= 1.2.0, <= 1.5.0")
	if len(r.Also) > 0 || !strings.Contains(r.Failure.Message, "planted fault") {
		t.Errorf("got %+v", r)
	}
}

func TestCasesThatCollide(t *testing.T) {
	config := queueAt(lockedAPI(t), "1.2.0", "")
	l := newLab(t, suiteOf(map[string]files{"a": config, "b": config}))
	_, got := l.check(0, "--candidate", "1.2.0", "--baseline", "1.1.0", "--jobs", "2")
	if want := (map[string]report.Status{"a": report.Passing, "b": report.Passing}); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
