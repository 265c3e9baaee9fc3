package release

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tfbisect/tfbisect/internal/builds/cache"
	rt "github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

func TestInstall(t *testing.T) {
	eachRemote(t, func(t *testing.T, r remote) {
		want := map[string]string{
			"site": "0.9.0! 1.0.0 2.0.0-rc9 2.0.0-rc10 2.0.0", "registry": "0.9.0! 1.0.0 2.0.0-rc9! 2.0.0-rc10 2.0.0", "mirror": "0.9.0 1.0.0 2.0.0-rc9 2.0.0-rc10 2.0.0",
		}[filepath.Base(t.Name())]
		if got := listing(t, r.Catalog, r.provider); got != want {
			t.Errorf("listed %s", got)
		}
		var done []int64
		r.opts.Progress = func(_, _ string, n, _ int64) { done = append(done, n) }
		if r.Ready(r.provider, one) {
			t.Error("ready before the download")
		}
		var all sync.WaitGroup
		for range 4 {
			all.Go(func() { must(r.Install(t.Context(), r.provider, one)).Release() })
		}
		all.Wait()
		if n := r.server.Downloads()["sample 1.0.0"]; n != 1 || done[len(done)-2] != r.server.BytesServed() || done[len(done)-1] >= 0 {
			t.Errorf("%d downloads with progress %v", n, done)
		}
		for _, v := range []string{"0.9.0", "7.0.0"} {
			if _, err := r.Install(t.Context(), r.provider, ver(v)); !errors.Is(err, ErrNoBuild) {
				t.Errorf("%s: %v", v, err)
			}
		}
		unknown := r.provider
		unknown.Type = "typo"
		if _, err := r.List(t.Context(), unknown); !errors.Is(err, errUnknown) {
			t.Errorf("unknown provider: %v", err)
		}

		later := must(New(r.cache, r.opts))
		r.server.Close()
		b := install(t, later, r.provider, one)
		if !later.Ready(r.provider, one) || !bytes.Equal(must(os.ReadFile(b.Path)), content) || len(must(os.ReadDir(b.Dir))) != 1 {
			t.Error("the cached build is wrong")
		}
		if runtime.GOOS != "windows" && must(os.Stat(b.Path)).Mode() != 0o700 {
			t.Error("the build is not a private executable")
		}
	})
}

func TestFaults(t *testing.T) {
	header := func(name, value string, code int) rt.Fault {
		return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set(name, value)
			w.WriteHeader(code)
		}
	}
	for _, tc := range []struct {
		want     string
		fault    rt.Fault
		attempts int32
	}{
		{"429", rt.Status(429), 5},
		{"503", rt.Status(503), 5},
		{"cut short", rt.Cut, 5},
		{"sent nothing", rt.Stall, 2},
		{"403", rt.Status(403), 1},
		{"try again in 1h", header("Retry-After", "3600", 429), 1},
		{"limit of 2.0 GB", header("Content-Length", "2000000001", 200), 1},
	} {
		t.Run(tc.want, func(t *testing.T) {
			eachRemote(t, func(t *testing.T, r remote) {
				listing(t, r.Catalog, r.provider)
				if tc.want == "sent nothing" {
					r.web.Stall = 500 * time.Millisecond
				}
				var attempts atomic.Int32
				r.server.SetFault(rt.On(".zip", rt.Always, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
					attempts.Add(1)
					tc.fault(w, req, next)
				}))
				_, err := r.Install(t.Context(), r.provider, one)
				wantError(t, err, tc.want)
				if errors.Is(err, ErrNoBuild) || attempts.Load() != tc.attempts {
					t.Errorf("%d attempts gave %v", attempts.Load(), err)
				}
				wantEmpty(t, r.cache)

				r.server.SetFault(rt.On(".zip", int(tc.attempts)-1, tc.fault))
				if b := install(t, r.Catalog, r.provider, one); !bytes.Equal(must(os.ReadFile(b.Path)), content) {
					t.Error("the retry gave other bytes")
				}
			})
		})
	}
}

func wantEmpty(t *testing.T, c *cache.Cache) {
	t.Helper()
	for _, sub := range []string{"builds", "work"} {
		if left := must(os.ReadDir(filepath.Join(c.Dir(), sub))); len(left) > 0 {
			t.Errorf("left in %s: %v", sub, left)
		}
	}
}

func TestListingFaultsAreNotRemembered(t *testing.T) {
	eachRemote(t, func(t *testing.T, r remote) {
		for want, fault := range map[string]rt.Fault{
			"502": rt.Status(502), "TF_TOKEN_": rt.Status(401), "cut short": rt.Cut,
			"not the JSON expected": rewrite(func(string) string { return "<html>Sign in</html>" }),
			"limit of 32 MB":        rewrite(func(string) string { return strings.Repeat(" ", maxDocument+1) }),
		} {
			r.server.SetFault(fault)
			_, err := r.List(t.Context(), r.provider)
			wantError(t, err, want)
		}
		r.server.SetFault(nil)
		first := listing(t, r.Catalog, r.provider)
		r.server.Close()
		if listing(t, r.Catalog, r.provider) != first {
			t.Error("the listing changed")
		}
	})
}

func TestUnreachableSourceKeepsItsPassword(t *testing.T) {
	s := serve(t, rt.Site, rt.Config{})
	s.Close()
	_, err := catalog(t, Options{ReleasesURL: "http://me:hunter2@" + s.Host}).List(t.Context(), sample)
	wantError(t, err, "(tried 2 times); check the address")
	if strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
}

func TestMissingDownloadIsAnOutage(t *testing.T) {
	eachRemote(t, func(t *testing.T, r remote) {
		description := map[string]string{
			"site": "1.0.0/index.json", "registry": runtime.GOARCH, "mirror": "1.0.0.json",
		}[filepath.Base(t.Name())]
		for _, suffix := range []string{".zip", description} {
			r.server.SetFault(rt.On(suffix, rt.Always, rt.Status(404)))
			_, err := r.Install(t.Context(), r.provider, one)
			if !errors.Is(err, ErrOutOfReach) || !strings.HasPrefix(WhyOutOfReach(err), "its download is missing") {
				t.Errorf("without %s: %v", suffix, err)
			}
		}
		r.server.SetFault(nil)
		install(t, r.Catalog, r.provider, one)
	})
}

func TestDownloadLastsWhileAnyoneWantsIt(t *testing.T) {
	r := viaSite(t, rt.Config{})
	asked, proceed := make(chan struct{}, 2), make(chan struct{})
	r.server.SetFault(rt.On(".zip", rt.Always, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		asked <- struct{}{}
		select {
		case <-proceed:
			next.ServeHTTP(w, req)
		case <-req.Context().Done():
		}
	}))
	start := func() (context.CancelFunc, chan error) {
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan error, 1)
		go func() {
			b, err := r.Install(ctx, sample, one)
			if err == nil {
				b.Release()
			}
			result <- err
		}()
		return cancel, result
	}

	cancel, alone := start()
	<-asked
	cancel()
	if err := <-alone; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	wantEmpty(t, r.cache)

	cancel, first := start()
	<-asked
	_, second := start()
	for waiters := 0; waiters < 2; runtime.Gosched() {
		r.mu.Lock()
		waiters = r.flights[r.key(r.site, sample, one)].waiters
		r.mu.Unlock()
	}
	cancel()
	wantError(t, <-first, "canceled")
	close(proceed)
	if err := <-second; err != nil || len(asked) > 0 {
		t.Errorf("error %v after %d more requests", err, len(asked))
	}
}

func TestInstallStreams(t *testing.T) {
	const size = 100 << 20
	binary := write(filepath.Join(t.TempDir(), "big"), content, 0o700)
	check(os.Truncate(binary, size))
	s := must(rt.Site(rt.Config{Compress: true, Products: []rt.Product{{Type: "sample", Executable: binary, Versions: []string{"1.0.0"}}}}))
	defer s.Close()
	c := catalog(t, Options{ReleasesURL: s.URL, ReleasesKeyFile: s.KeyFile})
	t.Setenv("TMPDIR", filepath.Join(binary, "nothing can be staged here"))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	b := install(t, c, sample, one)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size/10 || must(os.Stat(b.Path)).Size() != size {
		t.Errorf("allocated %d bytes", allocated)
	}
}
