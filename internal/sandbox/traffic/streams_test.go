package traffic

import (
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestWatcherKeepsTheStreamsOfHTTP2(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path == "/drop" {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Trailer", "X-End")
		w.Header().Set("X-Long", strings.Repeat("h", 40<<10))
		_, _ = fmt.Fprintf(w, "%s%s", r.Proto, body)
		w.Header().Set("X-End", "done")
	}))
	server.EnableHTTP2 = true
	server.Config.ErrorLog = quiet
	server.StartTLS()
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	var kept, missed list
	watcher := newWatcher(t, roots, &kept, &missed)
	var open connections
	proxy, wait := listen(t, func(conn net.Conn) { watcher.Serve(open.add(conn)) })
	client := newClient(proxy, trusting(watcher.Authority, x509.NewCertPool()))
	client.Timeout = time.Minute

	if got := send(client, "GET", server.URL+"/drop", ""); got != "error" {
		t.Errorf("a broken stream gave %q", got)
	}
	var want []string
	var sending sync.WaitGroup
	for i := range 20 {
		body := strings.Repeat("x", i*inMemory/2)
		want = append(want, fmt.Sprintf("PUT /%02d %d %d HTTP/2.0 <nil>", i, len(body), len(body)+8))
		sending.Go(func() {
			if got := send(client, "PUT", fmt.Sprintf("%s/%02d?a=b", server.URL, i), body); got != "200 HTTP/2.0"+body {
				t.Errorf("request %d got %.20q", i, got)
			}
		})
	}
	sending.Wait()
	open.endAll()
	wait()
	slices.Sort(kept.items)
	kept.want(t, "kept", want...)
	missed.want(t, "missed")
}

// connections end as those of a provider that exits. A client may not yet count its own as idle.
type connections struct {
	mu  sync.Mutex
	all []*net.TCPConn
}

func (c *connections) add(conn net.Conn) net.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.all = append(c.all, conn.(*net.TCPConn))
	return conn
}

func (c *connections) endAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.all {
		_ = conn.CloseRead()
	}
}

func TestAPanicInReadingSparesTheTraffic(t *testing.T) {
	client, inside := net.Pipe()
	outside, server := net.Pipe()
	defer func() { _ = client.Close() }()
	_ = client.SetDeadline(time.Now().Add(time.Minute))
	go func() { _, _ = io.Copy(server, server) }()
	broken := func(*passing) { panic("broken") }
	go newWatcher(t, nil, &list{}, &list{}).pass(inside, outside, url.URL{}, broken, broken)
	must(io.WriteString(client, "ping"))
	if got := string(must(io.ReadAll(io.LimitReader(client, 4)))); got != "ping" {
		t.Errorf("got %q", got)
	}
}
