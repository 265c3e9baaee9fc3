// Package releasetest serves releases on loopback, for tests and benchmarks:
// as a releases site, a provider registry or a network mirror.
package releasetest

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
)

// Product is a provider, or Terraform itself, and its releases.
type Product struct {
	Type       string // "sample" for terraform-provider-sample; empty for Terraform
	Executable string // served as every one of Versions
	Versions   []string
	Binaries   map[string]string // further versions, each with an executable of its own

	OtherPlatform []string // versions that have no build for this platform
	OldProtocol   []string // versions that a registry lists with plugin protocol 4
}

// Config describes a server. A registry or mirror serves its products under every namespace and host.
type Config struct {
	Products         []Product
	OpenTofu         map[string]string // for a site: the executable of each version
	Token            string            // if set, a registry or mirror demands it, except for downloads
	Platform         string            // of the builds, such as darwin_amd64; empty for this machine's
	Rate             int64             // bytes per second for all zips together; 0 for no limit
	Compress         bool              // make the zips as small as real ones, which takes seconds to pack and unpack
	NoRanges         bool              // ignore Range headers
	PlainHTTP        bool              // serve a mirror without TLS
	ExpiredKey       bool              // sign with a key that has since expired
	ExpiredSignature bool              // make signatures that have since expired, with a key that has not
}

// Server is a running source of releases. The caller must close it.
type Server struct {
	URL     string // for --releases-url or --mirror
	Host    string // host:port, as in a provider's address
	KeyFile string // the public signing key, for --releases-key
	CAFile  string // for SSL_CERT_FILE; empty without TLS

	config   Config
	dir      string
	http     *httptest.Server
	releases map[string]map[string]*release // by product name and version
	signer   *openpgp.Entity
	key      string
	served   atomic.Int64

	mu        sync.Mutex
	fault     Fault
	downloads map[string]int
	linkFree  time.Time // when the link will have carried all that was written
}

func start(config Config, secure bool, routes func(*Server, *http.ServeMux)) (_ *Server, err error) {
	s := &Server{config: config, downloads: map[string]int{}}
	if s.dir, err = os.MkdirTemp("", "releasetest"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if err := s.pack(); err != nil {
		return nil, err
	}
	if err := s.makeKey(); err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{product}/{version}/{file}", s.serveFile)
	routes(s, mux)
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		fault := s.fault
		s.mu.Unlock()
		if fault == nil {
			mux.ServeHTTP(w, r)
		} else {
			fault(w, r, mux)
		}
	}))
	s.http.Config.ErrorLog = log.New(io.Discard, "", 0)
	if secure {
		s.http.StartTLS()
		s.CAFile = filepath.Join(s.dir, "ca.pem")
		ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.http.Certificate().Raw})
		err = os.WriteFile(s.CAFile, ca, 0o600)
	} else {
		s.http.Start()
	}
	s.URL = s.http.URL
	s.Host = s.http.Listener.Addr().String()
	return s, err
}

// Close stops the server and removes its files.
func (s *Server) Close() {
	s.Unplug()
	_ = os.RemoveAll(s.dir)
}

// Unplug stops the server, and leaves KeyFile and CAFile where they are.
func (s *Server) Unplug() {
	if s.http != nil {
		s.http.CloseClientConnections()
		s.http.Close()
	}
}

// Replug starts an unplugged server again at the same address, without TLS.
func (s *Server) Replug() error {
	listener, err := net.Listen("tcp", s.http.Listener.Addr().String())
	if err == nil {
		s.http = &httptest.Server{Listener: listener, Config: &http.Server{Handler: s.http.Config.Handler}}
		s.http.Start()
	}
	return err
}

// SetFault puts f in front of every request from now on; nil takes it away.
func (s *Server) SetFault(f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = f
}

// Downloads counts the requests for each zip, by "TYPE VERSION" or "terraform VERSION".
func (s *Server) Downloads() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.downloads)
}

// BytesServed is the size of all that was sent of zips.
func (s *Server) BytesServed() int64 { return s.served.Load() }

// ResetCounts sets Downloads and BytesServed back to nothing.
func (s *Server) ResetCounts() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.downloads)
	s.served.Store(0)
}

// serveFile serves the files of a release, at the same paths on every kind of server.
func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	rel := s.releases[r.PathValue("product")][r.PathValue("version")]
	if rel == nil {
		http.NotFound(w, r)
		return
	}
	switch r.PathValue("file") {
	case "index.json":
		writeJSON(w, s.siteRelease(rel))
	case rel.sumsName():
		_, _ = w.Write(rel.sums())
	case rel.sumsName() + ".sig":
		s.sign(w, rel.sums())
	case rel.zipName():
		if r.Method == http.MethodHead {
			return // Terraform asks this before each download
		}
		s.mu.Lock()
		s.downloads[rel.label]++
		s.mu.Unlock()
		rel.serveZip(w, r, &meter{Writer: w, server: s}, !s.config.NoRanges)
	default:
		http.NotFound(w, r)
	}
}

// meter counts one download, and holds all of them together to the configured rate.
type meter struct {
	io.Writer
	server *Server
}

// reserve books the link for so many bytes, and returns when they will be through.
func (s *Server) reserve(bytes int) time.Time {
	// An idle link saves nothing up, beyond what makes up for a sleep that ran late.
	const slack = 20 * time.Millisecond
	s.mu.Lock()
	defer s.mu.Unlock()
	if earliest := time.Now().Add(-slack); s.linkFree.Before(earliest) {
		s.linkFree = earliest
	}
	s.linkFree = s.linkFree.Add(time.Duration(bytes) * time.Second / time.Duration(s.config.Rate))
	return s.linkFree
}

func (m *meter) Write(p []byte) (int, error) {
	if m.server.config.Rate > 0 {
		time.Sleep(time.Until(m.server.reserve(len(p))))
	}
	// Counting first means that a client with the whole zip never sees a short count.
	m.server.served.Add(int64(len(p)))
	return m.Writer.Write(p)
}

// object is a JSON object.
type object = map[string]any

func writeJSON(w http.ResponseWriter, body object) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body)
}
