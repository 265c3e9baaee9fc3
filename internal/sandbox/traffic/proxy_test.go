package traffic

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// list is safe for concurrent use.
type list struct {
	mu    sync.Mutex
	items []string
}

func (l *list) add(item string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

func (l *list) want(t *testing.T, what string, want ...string) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	if diff := cmp.Diff(want, l.items); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// api is a TLS server that echoes bodies, and lists what it was sent.
type api struct {
	*httptest.Server
	got   list
	roots *x509.CertPool
}

func newAPI(t *testing.T, config *tls.Config) *api {
	a := &api{roots: x509.NewCertPool()}
	a.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		a.got.add(r.Method + " " + r.RequestURI)
		_, _ = w.Write(append([]byte("echo:"), body...))
	}))
	a.TLS, a.Config.ErrorLog = config, quiet
	a.StartTLS()
	t.Cleanup(a.Close)
	a.roots.AddCert(a.Certificate())
	return a
}

// listen serves a proxy. The returned function waits until it has done with its connections.
func listen(t *testing.T, serve func(net.Conn)) (proxy *url.URL, wait func()) {
	listener := must(net.Listen("tcp4", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	var open sync.WaitGroup
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			open.Go(func() { serve(conn) })
		}
	}()
	return &url.URL{Scheme: "http", Host: listener.Addr().String()}, open.Wait
}

func trusting(authority *Authority, more *x509.CertPool) *x509.CertPool {
	pool := more.Clone()
	pool.AppendCertsFromPEM(authority.PEM())
	return pool
}

func newClient(proxy *url.URL, roots *x509.CertPool) *http.Client {
	return &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyURL(proxy), TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true,
	}}
}

// send returns the status and body, or "error".
func send(client *http.Client, method, address, body string) string {
	reply, err := client.Do(must(http.NewRequest(method, address, strings.NewReader(body))))
	if err != nil {
		return "error"
	}
	defer func() { _ = reply.Body.Close() }()
	return fmt.Sprint(reply.StatusCode, " ", string(must(io.ReadAll(reply.Body))))
}

type testGate struct {
	*Gate
	cut     atomic.Bool
	refused list
}

func newGate(roots *x509.CertPool) *testGate {
	g := &testGate{}
	direct := UsersRoute(nil)
	others := Route{Proxy: direct.Proxy, Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		if g.cut.Load() {
			return nil, errors.New("cut")
		}
		return direct.Dial(ctx, network, address)
	}}
	g.Gate = &Gate{
		Policy:    Fetches,
		Authority: must(NewAuthority()),
		Roots:     roots,
		Reads:     direct,
		Others:    others,
		IsCut:     g.cut.Load,
		Passed:    func(Request) {},
		Refused:   g.refused.add,
	}
	return g
}

func TestGatePassesOnlyReadsOnceCut(t *testing.T) {
	server := newAPI(t, nil)
	gate := newGate(server.roots)
	proxy, _ := listen(t, gate.Serve)
	client := newClient(proxy, trusting(gate.Authority, x509.NewCertPool()))
	if got := send(client, "POST", server.URL+"/login", "a"); got != "200 echo:a" {
		t.Errorf("before the cut, a POST got %q", got)
	}
	gate.cut.Store(true)
	// These go on the connection that the POST opened.
	if got := send(client, "GET", server.URL+"/a%2Fb?x=1;y", ""); got != "200 echo:" {
		t.Errorf("a GET got %q", got)
	}
	if got := send(client, "DELETE", server.URL+"/a?sig=secret", ""); !strings.HasPrefix(got, "418 ") ||
		strings.Contains(got, "secret") {
		t.Errorf("a DELETE got %q", got)
	}
	server.got.want(t, "the server got", "POST /login", "GET /a%2Fb?x=1;y")
	gate.refused.want(t, "refused", "DELETE "+server.Listener.Addr().String()+"/a")
}

func TestGateTunnelsWhatItCannotRead(t *testing.T) {
	for name, setUp := range map[string]func() (*api, *x509.CertPool){
		"a private authority": func() (*api, *x509.CertPool) { return newAPI(t, nil), x509.NewCertPool() },
		"a client certificate": func() (*api, *x509.CertPool) {
			server := newAPI(t, &tls.Config{ClientAuth: tls.RequestClientCert})
			return server, server.roots
		},
	} {
		server, usersRoots := setUp()
		gate := newGate(usersRoots)
		proxy, _ := listen(t, gate.Serve)
		// This client does not trust the gate, so it works only if it is shown the server's own certificate.
		if got := send(newClient(proxy, server.roots), "GET", server.URL+"/before", ""); got != "200 echo:" {
			t.Errorf("%s: before the cut, got %q", name, got)
		}
		gate.cut.Store(true)
		if got := send(newClient(proxy, server.roots), "GET", server.URL+"/after", ""); got != "error" {
			t.Errorf("%s: after the cut, got %q", name, got)
		}
		server.got.want(t, name, "GET /before")
	}
}

// A write that hides in the body or behind the end of a read must not reach the server as a request.
func TestGateIsNotFooledByFraming(t *testing.T) {
	const write = "DELETE /smuggled HTTP/1.1\r\nHost: a\r\n\r\n"
	for name, raw := range map[string]string{
		"pipelined":    "GET /read HTTP/1.1\r\nHost: a\r\n\r\n" + write,
		"in a body":    fmt.Sprintf("GET /body HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s", len(write), write),
		"two framings": "GET /two HTTP/1.1\r\nHost: a\r\nContent-Length: 0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n" + write,
		"a tunnel":     "CONNECT a:443 HTTP/1.1\r\nHost: a\r\n\r\n" + write,
		"HTTP/2":       "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
	} {
		server := newAPI(t, nil)
		gate := newGate(server.roots)
		gate.cut.Store(true)
		proxy, _ := listen(t, gate.Serve)
		conn := openTLS(t, proxy, server.Listener.Addr().String(), trusting(gate.Authority, x509.NewCertPool()))
		must(io.WriteString(conn, raw+"GET /last HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n"))
		_, _ = io.Copy(io.Discard, conn)
		got := slices.DeleteFunc(server.got.items, func(r string) bool { return r == "GET /read" || r == "GET /last" })
		if len(got) > 0 {
			t.Errorf("%s: the server got %q", name, got)
		}
	}
}

func openTLS(t *testing.T, proxy *url.URL, address string, roots *x509.CertPool) *tls.Conn {
	route := Route{Proxy: func(*url.URL) (*url.URL, error) { return proxy, nil }, Dial: UsersRoute(nil).Dial}
	conn := tls.Client(must(route.Open(t.Context(), address)),
		&tls.Config{RootCAs: roots, ServerName: "127.0.0.1", NextProtos: []string{http1}})
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func newWatcher(t *testing.T, roots *x509.CertPool, kept, missed *list) *Watcher {
	return &Watcher{
		Route: UsersRoute(nil), Authority: must(NewAuthority()), Roots: roots, Dir: t.TempDir(),
		Missed: func(_, why string) { missed.add(why) },
		Keep: func(e *Exchange) {
			sent, _ := e.RequestBody.Bytes()
			reply, err := e.ReplyBody.Bytes()
			kept.add(fmt.Sprintf("%s %s %d %d %.8s %v", e.Request.Method, e.Request.URL.Path, len(sent), len(reply), reply, err))
		},
	}
}

func TestWatcherKeepsWhatPasses(t *testing.T) {
	server := newAPI(t, nil)
	plain := httptest.NewServer(server.Config.Handler)
	defer plain.Close()
	long := strings.Repeat("x", 3*inMemory)
	for _, base := range []string{server.URL, plain.URL} {
		var kept, missed list
		watcher := newWatcher(t, server.roots, &kept, &missed)
		proxy, wait := listen(t, watcher.Serve)
		client := newClient(proxy, trusting(watcher.Authority, x509.NewCertPool()))
		got := []string{
			send(client, "HEAD", base+"/a", ""),
			send(client, "PUT", base+"/b", long),
			send(client, "GET", base+"/c", ""),
		}
		if !slices.Equal(got, []string{"200 ", "200 echo:" + long, "200 echo:"}) {
			t.Errorf("%s: the client got %.20q", base, got)
		}
		client.CloseIdleConnections()
		wait()
		slices.Sort(kept.items)
		kept.want(t, base, "GET /c 0 5 echo: <nil>", "HEAD /a 0 0  <nil>", "PUT /b 196608 196613 echo:xxx <nil>")
		missed.want(t, "missed")
		if left := must(os.ReadDir(watcher.Dir)); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	}
}

func TestWatcherChangesNoByte(t *testing.T) {
	authority := must(NewAuthority())
	listener := must(net.Listen("tcp4", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	const asked = "POST /a%2fb?x=1;y HTTP/1.1\r\nhost: a\r\nx-ODD:  b \r\nExpect: 100-continue\r\nConnection: x-odd\r\n" +
		"Transfer-Encoding: chunked\r\n\r\n1;ext\r\na\r\n0\r\n\r\nand then no HTTP at all\n"
	const answered = "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 Fine\r\ncontent-length: 2\r\n\r\nokand none here\n"
	arrived := make(chan string, 1)
	go func() {
		conn := authority.Accept(must(listener.Accept()), "127.0.0.1")
		arrived <- string(must(io.ReadAll(io.LimitReader(conn, int64(len(asked))))))
		_, _ = io.WriteString(conn, answered)
		_ = conn.Close()
	}()
	var kept, missed list
	watcher := newWatcher(t, trusting(authority, x509.NewCertPool()), &kept, &missed)
	proxy, wait := listen(t, watcher.Serve)
	conn := openTLS(t, proxy, listener.Addr().String(), trusting(watcher.Authority, x509.NewCertPool()))
	must(io.WriteString(conn, asked))
	if got := string(must(io.ReadAll(conn))); got != answered {
		t.Errorf("the client got %q", got)
	}
	if got := <-arrived; got != asked {
		t.Errorf("the server got %q", got)
	}
	wait()
	kept.want(t, "kept", "POST /a/b 1 2 ok <nil>")
}

func TestWatcherDoesNotRetry(t *testing.T) {
	server := newAPI(t, nil)
	server.Config.Handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if server.got.add(r.URL.Path); r.URL.Path == "/drop" {
			panic(http.ErrAbortHandler)
		}
	})
	watcher := newWatcher(t, server.roots, &list{}, &list{})
	proxy, _ := listen(t, watcher.Serve)
	conn := openTLS(t, proxy, server.Listener.Addr().String(), trusting(watcher.Authority, x509.NewCertPool()))
	must(io.WriteString(conn, "GET /first HTTP/1.1\r\nHost: a\r\n\r\nGET /drop HTTP/1.1\r\nHost: a\r\n\r\n"))
	if got := strings.Count(string(must(io.ReadAll(bufio.NewReader(conn)))), "HTTP/1.1"); got != 1 {
		t.Errorf("the client got %d replies, want only the first", got)
	}
	server.got.want(t, "the server got", "/first", "/drop")
}

func TestWatchersFaultsSpareTheTraffic(t *testing.T) {
	server, long := newAPI(t, nil), strings.Repeat("x", 2*inMemory)
	for name, spoil := range map[string]func(*Watcher){
		"no room for bodies":  func(w *Watcher) { w.Dir = filepath.Join(w.Dir, "missing") },
		"a panic in keeping":  func(w *Watcher) { w.Keep = func(*Exchange) { panic("broken") } },
		"a private authority": func(w *Watcher) { w.Roots = x509.NewCertPool() },
	} {
		watcher := newWatcher(t, server.roots, &list{}, &list{})
		spoil(watcher)
		proxy, _ := listen(t, watcher.Serve)
		client := newClient(proxy, trusting(watcher.Authority, server.roots))
		for range 2 {
			if got := send(client, "PUT", server.URL, long); got != "200 echo:"+long {
				t.Errorf("%s: got %.30q", name, got)
			}
		}
	}
}

func TestWatcherLeavesGRPCAlone(t *testing.T) {
	server := newAPI(t, &tls.Config{NextProtos: []string{"h2"}})
	var missed list
	proxy, _ := listen(t, newWatcher(t, server.roots, &list{}, &missed).Serve)
	route := Route{Proxy: func(*url.URL) (*url.URL, error) { return proxy, nil }, Dial: UsersRoute(nil).Dial}
	conn := tls.Client(must(route.Open(t.Context(), server.Listener.Addr().String())),
		&tls.Config{RootCAs: server.roots, ServerName: "127.0.0.1", NextProtos: []string{"h2"}})
	defer func() { _ = conn.Close() }()
	if err := conn.Handshake(); err != nil {
		t.Errorf("the client was not shown the server's certificate: %v", err)
	}
	missed.want(t, "missed", "the provider offers no HTTP/1.1 there, as with gRPC")
}

func TestTrustAddsToTheUsersRoots(t *testing.T) {
	dir, authority := t.TempDir(), must(NewAuthority())
	env := map[string]string{rootsVar: filepath.Join(dir, "mine"), awsRootsVar: filepath.Join(dir, "aws")}
	for name, path := range env {
		if err := os.WriteFile(path, []byte(name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	trust := must(authority.Trust(dir, func(name string) string { return env[name] }))
	if len(trust) != len(env) {
		t.Fatalf("got %q", trust)
	}
	for _, entry := range trust {
		name, path, _ := strings.Cut(entry, "=")
		if got := string(must(os.ReadFile(path))); got != string(authority.PEM())+name {
			t.Errorf("%s holds %q", name, got)
		}
	}
}

func TestAnAbandonedTunnelIsNoRequest(t *testing.T) {
	var unreadable list
	authority := must(NewAuthority())
	proxy, wait := listen(t, func(conn net.Conn) { authority.Impersonate(conn, http.NotFoundHandler(), unreadable.add) })
	route := Route{Proxy: func(*url.URL) (*url.URL, error) { return proxy, nil }, Dial: UsersRoute(nil).Dial}
	for address, said := range map[string]string{"abandoned.invalid:443": "", "ssh.invalid:22": "SSH-2.0\r\n"} {
		conn := must(route.Open(t.Context(), address))
		must(io.WriteString(conn, said))
		_ = conn.Close()
	}
	wait()
	unreadable.want(t, "unreadable", "ssh.invalid:22")
}
