package release

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	rt "github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

// laterRun is the catalog of another process with the same cache and source.
func (r remote) laterRun() *Catalog {
	later := must(New(r.cache, r.opts))
	*later.web.Client = *r.web.Client
	return later
}

func (r remote) partials() []string {
	return must(filepath.Glob(filepath.Join(r.cache.Dir(), "partial", "*")))
}

// leavePartial fails to download 1.0.0, and returns the file that holds its beginning.
func (r remote) leavePartial(t *testing.T) string {
	t.Helper()
	r.server.SetFault(rt.On(".zip", rt.Always, rt.Cut))
	_, err := r.Install(t.Context(), r.provider, one)
	wantError(t, err, "cut short")
	r.server.SetFault(nil)
	r.server.ResetCounts()
	if len(r.partials()) != 1 {
		t.Fatalf("left %q", r.partials())
	}
	return r.partials()[0]
}

// wantWhole installs 1.0.0 in a later run, and demands the right bytes after so many requests.
func (r remote) wantWhole(t *testing.T, requests int) {
	t.Helper()
	b := install(t, r.laterRun(), r.provider, one)
	if n := r.server.Downloads()["sample 1.0.0"]; n != requests || !bytes.Equal(must(os.ReadFile(b.Path)), content) {
		t.Errorf("got a wrong build, or %d requests instead of %d", n, requests)
	}
	if len(r.partials()) > 0 {
		t.Errorf("left %q", r.partials())
	}
}

func TestLaterRunResumes(t *testing.T) {
	eachRemote(t, func(t *testing.T, r remote) {
		had := must(os.Stat(r.leavePartial(t))).Size()
		r.wantWhole(t, 1)
		rest := r.server.BytesServed()
		r.server.ResetCounts()
		install(t, r.Catalog, r.provider, ver("2.0.0")) // its zip is of the same size
		if whole := r.server.BytesServed(); had < 1000 || rest != whole-had+1 {
			t.Errorf("had %d of %d bytes, and was sent %d", had, whole, rest)
		}
	})
}

func TestServerThatIgnoresRanges(t *testing.T) {
	r := viaSite(t, rt.Config{NoRanges: true})
	r.leavePartial(t)
	r.wantWhole(t, 1)
}

func TestWrongBeginningIsDownloadedAgain(t *testing.T) {
	for name, wrong := range map[string][]byte{"short": make([]byte, 5000), "too long": make([]byte, 2*len(content))} {
		t.Run(name, func(t *testing.T) {
			eachRemote(t, func(t *testing.T, r remote) {
				write(r.leavePartial(t), wrong, 0o600)
				r.wantWhole(t, 2)
			})
		})
	}
	t.Run("no checksum", func(t *testing.T) {
		r := viaMirror(t, rt.Config{})
		write(r.leavePartial(t), make([]byte, 5000), 0o600)
		r.server.SetFault(rt.On("1.0.0.json", rt.Always, replace(`"hashes"`, `"other"`)))
		r.wantWhole(t, 2)
	})
}

func TestAlteredZipIsRefusedWhenResumed(t *testing.T) {
	r := viaSite(t, rt.Config{})
	r.leavePartial(t)
	r.server.SetFault(rt.On(".zip", rt.Always, rt.Corrupt))
	if _, err := r.Install(t.Context(), sample, one); !errors.Is(err, ErrOutOfReach) || len(r.partials()) > 0 {
		t.Errorf("got %v, and left %q", err, r.partials())
	}
}

func TestGuessYieldsAndIsResumed(t *testing.T) {
	r := viaSite(t, rt.Config{})
	defer r.StopFetching()
	guess, needed := ver("2.0.0"), ver("2.0.0-rc9")
	asked, stalled := make(chan string, 10), make(chan struct{})
	r.opts.Progress = func(_, v string, done, _ int64) {
		if v == "2.0.0" && done == progressStep && len(asked) == 2 {
			close(stalled)
		}
	}
	r.server.SetFault(rt.On(".zip", rt.Always, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		v, resumed := strings.Split(req.URL.Path, "/")[2], req.Header.Get("Range") != ""
		if resumed {
			v += " resumed"
		}
		if asked <- v; v != "2.0.0" {
			next.ServeHTTP(w, req)
			return
		}
		zip := &capture{ResponseWriter: w}
		next.ServeHTTP(zip, req)
		_, _ = w.Write(zip.text.Bytes()[:zip.text.Len()-1])
		_ = http.NewResponseController(w).Flush()
		<-req.Context().Done()
	}))

	r.FetchAhead(t.Context(), []PrefetchRequest{{Provider: sample, Version: guess}})
	install(t, r.Catalog, sample, one) // shows that the source can resume
	<-stalled
	install(t, r.Catalog, sample, needed)
	r.ahead.all.Wait()
	close(asked)
	var order []string
	for v := range asked {
		order = append(order, v)
	}
	if got := strings.Join(order, ", "); got != "1.0.0, 2.0.0, 2.0.0-rc9, 2.0.0 resumed" || !r.Ready(sample, guess) {
		t.Errorf("downloaded %s", got)
	}
}

func TestNoGuessesAtASourceThatCannotResume(t *testing.T) {
	r := viaSite(t, rt.Config{NoRanges: true})
	r.FetchAhead(t.Context(), []PrefetchRequest{{sample, one, true}, {sample, ver("2.0.0"), false}})
	install(t, r.Catalog, sample, one)
	install(t, r.Catalog, sample, ver("2.0.0-rc9"))
	r.StopFetching()
	if got := r.server.Downloads(); len(got) != 2 || got["sample 1.0.0"] != 1 {
		t.Errorf("downloaded %v", got)
	}
}
