package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tfbisect/tfbisect/internal/trial"
)

// A cloud keeps the sample provider's topics, behind TLS and a login. Topics whose names begin with "odd" have no shards,
// and those that begin with "plain" may have no tier.
type cloud struct {
	*httptest.Server

	mu               sync.Mutex
	topics           map[string]string // the body that each was made with
	requests, writes int
}

// unstored drops the fields that the API takes and never shows.
var unstored = strings.NewReplacer(`,"tier":""`, "", `,"shared":false`, "")

const clientSecret, issuedToken = "LEAK-client-secret", "LEAK-issued-token"

func (c *cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests++
	name := path.Base(r.URL.Path)
	made, exists := c.topics[name]
	switch {
	case name == "token" && r.FormValue("client_secret") == clientSecret:
		_, _ = fmt.Fprintf(w, `{"access_token":%q}`, issuedToken)
	case r.Header.Get("Authorization") != "Bearer "+issuedToken:
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method != http.MethodGet:
		body, _ := io.ReadAll(r.Body)
		if strings.HasPrefix(name, "plain") && strings.Contains(string(body), "tier") {
			w.WriteHeader(http.StatusUnprocessableEntity)
			return
		}
		c.topics[name] = unstored.Replace(string(body))
		c.writes++
	case name == "limits" || name == "tags":
	case !exists:
		w.WriteHeader(http.StatusNotFound)
	case strings.HasPrefix(name, "odd"):
		_, _ = fmt.Fprintf(w, `{"made":%s,"primaryKey":"LEAK-in-a-reply"}`, made)
	default:
		_, _ = fmt.Fprintf(w, `{"made":%s,"shards":{"count":1}}`, made)
	}
}

func (c *cloud) counts() (requests, writes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.requests, c.writes
}

// newCloud starts one, gives the user its credentials, and writes a configuration for it.
func (l *lab) newCloud(resources string, topics ...string) *cloud {
	c := &cloud{topics: map[string]string{}}
	for _, name := range topics {
		c.topics[name] = "{}"
	}
	c.Server = httptest.NewTLSServer(c)
	l.Cleanup(c.Close)
	roots := filepath.Join(l.home, "roots.pem")
	l.must(os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Certificate().Raw}), 0o600))
	l.env = append(l.env, "SSL_CERT_FILE="+roots, "SAMPLE_SECRET="+clientSecret)
	provider := fmt.Sprintf(`provider "sample" {
  endpoint = %q
  login_url = "%[1]s/oauth2/token"
  untiered = true
}
`, c.URL)
	l.write(files{"main.tf": pinned("1.6.0") + provider + resources})
	return c
}

func TestReadsPassTheFence(t *testing.T) {
	l := newLab(t, nil)
	c := l.newCloud("resource \"sample_topic\" \"t\" {\n  name = \"t\"\n  orphan = true\n}\n")
	l.run("--apply", "--bad", "1.6.0").exits(1).says("--allow-reads", "tfbisect record")
	r := l.finds(applyAnswer, "--apply", "--allow-reads", "sample")
	stop := "before PUT " + c.Listener.Addr().String() + "/topics/t, which the fence refused"
	if p := probeOf(r, "1.7.0"); p.Cause != trial.AtFence || !strings.Contains(p.Reason, stop) {
		t.Errorf("got %+v", p)
	}
	if text := l.start("report").
		exits(0).
		says("works until stopped", "/topics/t").
		stdout.String(); strings.Contains(text, "✓") {
		t.Errorf("a release that the fence stopped has a tick:\n%s", text)
	}
	if _, writes := c.counts(); writes > 0 {
		t.Errorf("%d writes arrived", writes)
	}
	l.run("--apply", "--allow-reads", "other").refuses()
}
