package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"strconv"
	"sync"

	"github.com/tfbisect/tfbisect/internal/testbed"
)

const (
	workflowToken = "ghs_workflow0token0of0the0test"
	workflowUser  = "github-actions[bot]"
	actionRelease = "/download/v1.2.3/tfbisect_1.2.3_"
)

// A gitHub stands in for GitHub: a private repository acme/infra with pull request 7, and a release of tfbisect.
type gitHub struct {
	*httptest.Server
	mu       sync.Mutex
	assets   map[string][]byte
	comments []issueComment
	readOnly bool
}

type issueComment struct {
	ID   int    `json:"id"`
	Body string `json:"body"`
	User struct {
		Login string `json:"login"`
	} `json:"user"`
}

// newGitHub serves the repository in the lab's directory.
func newGitHub(l *lab) *gitHub {
	g := &gitHub{}
	backend := &cgi.Handler{
		Path: testbed.Need(l.T, "git", "apt-get install git"), Args: []string{"http-backend"}, Root: "/acme/infra",
		Env: []string{"GIT_PROJECT_ROOT=" + l.dir, "GIT_HTTP_EXPORT_ALL=1"},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/acme/infra/", func(w http.ResponseWriter, r *http.Request) {
		if _, token, _ := r.BasicAuth(); token != workflowToken || len(r.Header.Values("Authorization")) != 1 {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		backend.ServeHTTP(w, r)
	})
	mux.HandleFunc("GET /download/", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			l.Error("a download was sent the token")
		}
		http.Redirect(w, r, "/storage?asset="+r.URL.Path, http.StatusFound)
	})
	mux.HandleFunc("GET /storage", func(w http.ResponseWriter, r *http.Request) {
		data, found := g.assets[r.FormValue("asset")]
		if !found {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(data)
	})
	mux.HandleFunc("POST /api/graphql", authorized(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"data": {"viewer": {"login": %q}}}`, workflowUser)
	}))
	mux.HandleFunc("GET /api/repos/acme/infra/issues/7/comments", authorized(g.list))
	mux.HandleFunc("POST /api/repos/acme/infra/issues/7/comments", authorized(g.write))
	mux.HandleFunc("PATCH /api/repos/acme/infra/issues/comments/{id}", authorized(g.write))
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		mux.ServeHTTP(w, r)
	}))
	l.Cleanup(g.Close)
	self, err := os.Executable()
	l.must(err)
	g.release(l, fmt.Sprintf(`exec '%s' "$@"`, self))
	return g
}

func authorized(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+workflowToken {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

// release publishes a shell script as tfbisect 1.2.3.
func (g *gitHub) release(l *lab, script string) {
	script = "#!/bin/sh\n" + script + "\n"
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	l.must(archive.WriteHeader(&tar.Header{Name: "tfbisect", Mode: 0o755, Size: int64(len(script))}))
	_, err := archive.Write([]byte(script))
	l.must(err)
	l.must(archive.Close())
	l.must(compressed.Close())
	g.assets = map[string][]byte{
		actionRelease + "linux_amd64.tar.gz": packed.Bytes(),
		actionRelease + "SHA256SUMS": fmt.Appendf(nil,
			"%x  tfbisect_1.2.3_darwin_arm64.tar.gz\n%x  tfbisect_1.2.3_linux_amd64.tar.gz\n",
			sha256.Sum256(nil), sha256.Sum256(packed.Bytes())),
	}
}

func (g *gitHub) list(w http.ResponseWriter, r *http.Request) {
	size, err := strconv.Atoi(r.FormValue("per_page"))
	if err != nil {
		size = 30
	}
	size = min(size, 100)
	page, _ := strconv.Atoi(r.FormValue("page"))
	rest := g.comments[min((max(page, 1)-1)*size, len(g.comments)):]
	_ = json.NewEncoder(w).Encode(append([]issueComment{}, rest[:min(size, len(rest))]...))
}

// write adds a comment or edits one, whoever wrote it.
func (g *gitHub) write(w http.ResponseWriter, r *http.Request) {
	var sent issueComment
	err := json.NewDecoder(r.Body).Decode(&sent)
	id, _ := strconv.Atoi(r.PathValue("id"))
	switch {
	case g.readOnly:
		w.WriteHeader(http.StatusForbidden)
	case err != nil || len(sent.Body) > 65536:
		w.WriteHeader(http.StatusUnprocessableEntity)
	case r.Method == http.MethodPost:
		g.add(workflowUser, sent.Body)
		w.WriteHeader(http.StatusCreated)
	default:
		g.comments[id-1].Body = sent.Body
	}
}

func (g *gitHub) add(user, body string) {
	c := issueComment{ID: len(g.comments) + 1, Body: body}
	c.User.Login = user
	g.comments = append(g.comments, c)
}

func (g *gitHub) commentsBy(user string) (bodies []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range g.comments {
		if c.User.Login == user {
			bodies = append(bodies, c.Body)
		}
	}
	return bodies
}
