package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

func TestChangelog(t *testing.T) {
	others := strings.Repeat("* resource/sample_cluster_role: Add `size`\n", 9)
	var proxied atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			proxied.Add(1)
		}
		if r.URL.Path != "/log" {
			http.NotFound(w, r)
			return
		}
		_, _ = fmt.Fprint(w, "## 1.9.0\n* sample_cluster: later\n## 1.8.0\n* sample_cluster: repaired\n"+others+
			"## 1.3.0\n* sample_cluster: by @someone\n"+others)
	}))
	t.Cleanup(server.Close)
	l := newLab(t, demo(t))
	l.env = append(l.env, "HTTPS_PROXY="+server.URL)

	if r := l.finds(demoAnswer); r.Changelog != nil || proxied.Load() > 0 {
		t.Errorf("a mirror's provider has the changelog %v, after %d requests to a public host", r.Changelog, proxied.Load())
	}
	r := l.finds(demoAnswer, "--resume", "--changelog", server.URL+"/missing")
	if r.Changelog != nil || !strings.Contains(strings.Join(r.Notes, "\n"), "404") {
		t.Errorf("a missing changelog gave %v and the notes %q", r.Changelog, r.Notes)
	}
	want := []report.ChangelogLine{
		{Version: "1.3.0", Text: "sample_cluster: by @someone", End: report.Beginning},
		{Version: "1.8.0", Text: "sample_cluster: repaired", End: report.Ending},
	}
	if r := l.finds(demoAnswer, "--resume", "--changelog", server.URL+"/log"); !slices.Equal(r.Changelog, want) {
		t.Errorf("got %v, want %v", r.Changelog, want)
	}
	l.start("report", l.dir, "--format", "markdown").exits(0).says("`sample_cluster: by @someone`")
}
