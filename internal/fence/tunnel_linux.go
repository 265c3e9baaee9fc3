package fence

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
)

// A tunnel is one provider process's way out: a loopback port inside the fence
// whose connections are passed to the proxy outside.
type tunnel struct {
	listener net.Listener
	user     *url.Userinfo // keeps other providers and provisioners off this port
	dial     func() (net.Conn, error)

	mu    sync.Mutex
	conns map[net.Conn]bool // nil once shut
}

func openTunnel(dial func() (net.Conn, error)) (*tunnel, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	user := url.UserPassword("tfbisect", rand.Text())
	t := &tunnel{listener: listener, user: user, dial: dial, conns: map[net.Conn]bool{}}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go t.serve(conn)
		}
	}()
	return t, nil
}

// env returns the variables that point a program at the tunnel.
func (t *tunnel) env() []string {
	address := (&url.URL{Scheme: "http", User: t.user, Host: t.listener.Addr().String()}).String()
	return []string{
		"HTTP_PROXY=" + address, "HTTPS_PROXY=" + address, "http_proxy=" + address, "https_proxy=" + address,
	}
}

// shut closes the port and every connection. Once any call has returned, no
// further byte passes: closing a connection waits for its reads and writes.
func (t *tunnel) shut() {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = t.listener.Close()
	for conn := range t.conns {
		_ = conn.Close()
	}
	t.conns = nil
}

// hold registers conn for shut. If that is too late, it reports false.
func (t *tunnel) hold(conn net.Conn) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.conns != nil {
		t.conns[conn] = true
	}
	return t.conns != nil
}

func (t *tunnel) release(conn net.Conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = conn.Close()
	delete(t.conns, conn)
}

func (t *tunnel) serve(near net.Conn) {
	defer t.release(near)
	if !t.hold(near) {
		return
	}
	var head bytes.Buffer
	limited := io.LimitReader(near, http.DefaultMaxHeaderBytes)
	request, err := http.ReadRequest(bufio.NewReader(io.TeeReader(limited, &head)))
	if err != nil {
		return
	}
	if request.Header.Get("Proxy-Authorization") != basicAuth(t.user) {
		_, _ = io.WriteString(near, "HTTP/1.1 407 Proxy Authentication Required\r\n"+
			"Proxy-Authenticate: Basic realm=\"tfbisect\"\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
		return
	}
	far, err := t.dial()
	if err != nil {
		return
	}
	defer t.release(far)
	if t.hold(far) {
		splice(readAhead{near, io.MultiReader(&head, near)}, far)
	}
}
