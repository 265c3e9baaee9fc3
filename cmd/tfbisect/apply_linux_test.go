package main

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tfbisect/tfbisect/bisect"
)

// An api keeps the sample provider's queues.
type api struct {
	url string
	// resetFile, once it exists, makes the API forget its queues.
	resetFile string

	mu          sync.Mutex
	queues      map[string]bool
	writes      int
	failDeletes bool
	onCreate    func()
}

func (l *lab) newAPI(queues ...string) *api {
	a := &api{queues: map[string]bool{}, resetFile: filepath.Join(l.TempDir(), "reset")}
	for _, name := range queues {
		a.queues[name] = true
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.resetIfAsked()
		name := path.Base(r.URL.Path)
		switch {
		case r.Method == http.MethodGet:
			if !a.queues[name] {
				w.WriteHeader(http.StatusNotFound)
			}
			return
		case r.Method == http.MethodPost && a.queues[name], r.Method == http.MethodDelete && a.failDeletes:
			w.WriteHeader(http.StatusConflict)
		case r.Method == http.MethodPost:
			if a.queues[name] = true; a.onCreate != nil {
				a.onCreate()
			}
		default:
			delete(a.queues, name)
		}
		a.writes++
	}))
	l.Cleanup(server.Close)
	a.url = server.URL
	return a
}

// String lists the queues, and says whether anything was ever written.
func (a *api) String() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.resetIfAsked()
	return fmt.Sprint(slices.Sorted(maps.Keys(a.queues)), a.writes > 0)
}

func (a *api) resetIfAsked() {
	if os.Remove(a.resetFile) == nil {
		clear(a.queues)
	}
}

func (a *api) set(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
}

func (l *lab) wantAPI(a *api, want string) {
	l.Helper()
	if a.String() != want {
		l.Errorf("the API's queues and whether it was written to: got %s, want %s", a, want)
	}
}

func queue(a *api, providerArguments, arguments string) files {
	return files{"main.tf": pinned("1.6.0") + fmt.Sprintf("provider \"sample\" {\nendpoint = %q\n%s\n}\nresource \"sample_queue\" \"q\" {\nname = \"q\"\n%s\n}\n", a.url, providerArguments, arguments)}
}

const applyAnswer = "1.3.0 good [1.4.0 1.6.0] good 1.7.0"

func TestApplyBehindTheFence(t *testing.T) {
	l := newLab(t, nil)
	a := l.newAPI()
	l.write(queue(a, "", "policy {}"))
	l.run().exits(2).says("--apply")
	r := l.finds(applyAnswer, "--apply")
	if p := probeOf(r, "1.7.0"); !r.Fenced || !p.Fenced || !strings.Contains(p.Reason, "fence") || r.Failure.RPC != "ApplyResourceChange" {
		t.Errorf("got %+v", r)
	}
	// The second crash has the same message, call and caller, in another function.
	l.write(queue(a, "", "policy {}\ntags {}"))
	l.finds("1.3.0 good [1.4.0 1.6.0] different 2.1.0", "--apply")
	l.write(queue(a, "", "read_back = true"))
	l.run("--apply").exits(2).says("--allow-writes")
	l.wantAPI(a, "[] false")
}

func TestDestroyBehindTheFence(t *testing.T) {
	l := newLab(t, files{"terraform.tfstate": stateOf("sample_queue.q", `{"id":"q","name":"q","fragile":true}`)})
	a := l.newAPI("q")
	l.write(queue(a, "", "fragile = true"))
	if r := l.finds("1.5.1 good [1.6.0 1.8.0] good 1.9.0", "--destroy"); r.Command != "destroy" {
		t.Errorf("command is %s", r.Command)
	}
	l.wantAPI(a, "[q] false")
}

func TestRetriesAgainstTheFenceAreStopped(t *testing.T) {
	l := newLab(t, nil)
	a := l.newAPI()
	l.write(queue(a, "retry = true", "policy {}"))
	l.finds("- bounded [1.6.0 1.6.0] good 1.7.0", "--apply", "--versions", ">= 1.6.0, <= 1.7.0")
	l.run("--apply", "--bad", "1.7.0").exits(2).says("--allow-writes")
	l.wantAPI(a, "[] false")
}

func TestReleaseStoppedBeforeTheFailingResourceIsNotGood(t *testing.T) {
	l := newLab(t, nil)
	config := queue(l.newAPI(), "", "policy {}\ndepends_on = [sample_fault.first]")
	config["first.tf"] = "resource \"sample_fault\" \"first\" {\nmode = \"error\"\nmessage = \"dial tcp 127.0.0.1:1: connect: connection refused\"\nfrom = \"1.7.0\"\nuntil = \"1.8.0\"\n}"
	l.write(config)
	if r := l.finds("1.3.0 good [1.4.0 1.6.0] untestable 1.8.0", "--apply"); !strings.Contains(probeOf(r, "1.7.0").Reason, "before the change to sample_queue.q") {
		t.Errorf("got %+v", r.Probes)
	}
}

func TestAllowWritesWithReset(t *testing.T) {
	l := newLab(t, nil)
	a := l.newAPI("q")
	l.write(queue(a, "", "read_back = true"))
	reset := "touch " + a.resetFile
	if r := l.finds(applyAnswer, "--apply", "--allow-writes", "--reset", reset); r.Fenced || len(l.stateCopies()) > 0 {
		t.Errorf("got %+v, and kept %q", r, l.stateCopies())
	}
	l.wantAPI(a, "[] true")
	l.run("--apply", "--allow-writes", "--reset", "false").refuses()

	// What the starting state holds is never destroyed.
	kept := l.newAPI("old")
	l.write(queue(kept, "", ""))
	l.write(files{"terraform.tfstate": stateOf("sample_queue.old", `{"id":"old","name":"old"}`)})
	l.run("--apply", "--allow-writes").refuses()
	l.run("--apply", "--allow-writes", "--reset", "true").refuses()
	l.wantAPI(kept, "[old] false")
}

// queueThenError creates a queue, and then fails without crashing.
func queueThenError(a *api) files {
	config := queue(a, "", "")
	config["then.tf"] = "resource \"sample_fault\" \"it\" {\nmode = \"error\"\nmessage = \"no\"\nfrom = \"1.4.0\"\nuntil = \"1.7.0\"\ndepends_on = [sample_queue.q]\n}"
	return config
}

func TestAllowWritesCleansUp(t *testing.T) {
	l := newLab(t, nil)
	a := l.newAPI()
	l.write(queueThenError(a))
	l.run("--apply", "--allow-writes", "--versions", "1.6.0").exits(0).says("WARNING", "sample_queue.q will be created")
	if r := l.finds(applyAnswer, "--apply", "--allow-writes"); probeOf(r, "3.0.0").Verdict != bisect.Good || len(l.stateCopies()) > 0 {
		t.Errorf("got %+v, and kept %q", r.Probes, l.stateCopies())
	}
	l.wantAPI(a, "[] true")

	a.set(func() { a.failDeletes = true })
	p := l.run("--apply", "--allow-writes").refuses()
	l.start("cache", "clear").exits(0)
	if kept := l.stateCopies(); len(kept) != 1 || !strings.Contains(read(t, kept[0]), "sample_queue") {
		t.Fatalf("kept %q", kept)
	}
	p.says(filepath.Base(l.stateCopies()[0]))
}

func TestAllowWritesStopsAfterACrashInCreate(t *testing.T) {
	l := newLab(t, nil)
	a := l.newAPI()
	l.write(queue(a, "", "read_back = true"))
	l.run("--apply", "--allow-writes").refuses()
	l.wantAPI(a, "[q] true")
}

func TestInterruptLetsARealApplyFinish(t *testing.T) {
	l := newLab(t, nil)
	a := l.newAPI()
	l.write(queueThenError(a))
	started := make(chan *os.Process, 1)
	a.set(func() { a.onCreate = func() { _ = (<-started).Signal(syscall.SIGINT) } })
	p := l.run("--apply", "--allow-writes")
	started <- p.cmd.Process
	p.exits(130).says("Finishing this probe")
	l.wantAPI(a, "[] true")
}

func TestAliasesKeepTheirOwnConfiguration(t *testing.T) {
	l := newLab(t, nil)
	a, b := l.newAPI("a"), l.newAPI("b")
	config := token("2.2.0", `name = "a"`)
	config["terraform.tfstate"] = stateOf("sample_token.a", `{"id":"sample","name":"a"}`, "sample_queue.a", `{"id":"a","name":"a"}`, "sample_queue.b", `{"id":"b","name":"b"}`)
	for name, api := range map[string]*api{"a": a, "b": b} {
		config[name+".tf"] = fmt.Sprintf("provider \"sample\" {\nalias = %q\nendpoint = %q\n}\nresource \"sample_queue\" %[1]q {\nprovider = sample.%[1]s\nname = %[1]q\n}", name, api.url)
	}
	l.write(config)
	// A queue looked up at the other's endpoint would seem gone, and be planned anew.
	if r := l.finds("2.0.0 good [2.1.0 3.0.0] none -", "--fail-on", "change"); probeOf(r, "2.0.0").Reason != "the plan ran to its end" {
		t.Errorf("got %+v", r.Probes)
	}
}

func TestOrdinaryErrorBesideAChangeThatMeetsTheFence(t *testing.T) {
	l := newLab(t, nil)
	a := l.newAPI()
	config := queue(a, "", "")
	config["it.tf"] = "resource \"sample_fault\" \"it\" {\nmode = \"error\"\nmessage = \"no\"\nfrom = \"1.4.0\"\nuntil = \"1.7.0\"\n}"
	l.write(config)
	if r := l.finds(applyAnswer, "--apply"); !slices.Equal(r.Failure.Addresses, []string{"sample_fault.it"}) {
		t.Errorf("got %+v", r.Failure)
	}
	l.wantAPI(a, "[] false")
}

func TestApplyThatStallsWithoutARefusalIsNotGood(t *testing.T) {
	l := newLab(t, nil)
	config := queue(l.newAPI(), "", "policy {}\ndepends_on = [sample_fault.first]")
	config["first.tf"] = "resource \"sample_fault\" \"first\" {\nmode = \"hang\"\nfrom = \"1.7.0\"\n}"
	l.write(config)
	l.finds("- bounded [1.6.0 1.6.0] untestable -", "--apply", "--versions", ">= 1.6.0, <= 1.7.0", "--timeout", "10s")
}
