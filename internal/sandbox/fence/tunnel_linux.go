package fence

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
)

// A tunnel is one provider process's way out: a loopback port inside the fence
// whose connections are passed to the proxy outside.
type tunnel struct {
	listener net.Listener
	user     *url.Userinfo // keeps other providers and provisioners off this port
	dial     func() (net.Conn, error)

	// gate, if set, takes the connections of the provider itself, whose process is known once it has started.
	gate     *traffic.Gate
	provider int

	mu    sync.Mutex
	conns map[net.Conn]bool // nil once shut
}

func openTunnel(dial func() (net.Conn, error)) (*tunnel, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	user := url.UserPassword("tfbisect", rand.Text())
	return &tunnel{listener: listener, user: user, dial: dial, conns: map[net.Conn]bool{}}, nil
}

// start begins to accept connections.
func (t *tunnel) start(provider int) {
	t.provider = provider
	go traffic.Serve(t.listener, t.serve)
}

// env returns the variables that point a program at the tunnel.
func (t *tunnel) env() []string {
	return traffic.ProxyEnv(&url.URL{Scheme: "http", User: t.user, Host: t.listener.Addr().String()})
}

// shut closes every connection, and the port unless the gate needs it. Once any call has returned,
// nothing passes but the gate's reads: closing a connection waits for its reads and writes.
func (t *tunnel) shut() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.gate == nil {
		_ = t.listener.Close()
	}
	for conn := range t.conns {
		_ = conn.Close()
	}
	t.conns = nil
}

func (t *tunnel) isShut() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.conns == nil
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

var errShut = errors.New("proxyconnect: the tunnel has shut")

// dialHeld returns a connection to the proxy that ends when the tunnel shuts.
func (t *tunnel) dialHeld() (net.Conn, error) {
	far, err := t.dial()
	if err != nil {
		return nil, err
	}
	if !t.hold(far) {
		_ = far.Close()
		return nil, errShut
	}
	return held{far, t}, nil
}

// held is a connection that its tunnel forgets when it is closed.
type held struct {
	net.Conn
	tunnel *tunnel
}

func (h held) Close() error {
	h.tunnel.release(h.Conn)
	return nil
}

func (t *tunnel) serve(near net.Conn) {
	defer t.release(near)
	gated := t.gate != nil && t.isProviders(near)
	if !gated && !t.hold(near) {
		if t.gate != nil {
			t.gate.Refused(traffic.ChildConnection)
		}
		return
	}
	var head bytes.Buffer
	start := io.TeeReader(io.LimitReader(near, http.DefaultMaxHeaderBytes), &head)
	request, err := http.ReadRequest(bufio.NewReader(start))
	if err != nil {
		return
	}
	if request.Header.Get("Proxy-Authorization") != traffic.BasicAuth(t.user) {
		_, _ = io.WriteString(near, "HTTP/1.1 407 Proxy Authentication Required\r\n"+
			"Proxy-Authenticate: Basic realm=\"tfbisect\"\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
		return
	}
	client := traffic.ReadAhead{Conn: near, Reader: io.MultiReader(&head, near)}
	if gated {
		t.gate.Serve(client)
	} else if far, err := t.dialHeld(); err == nil {
		traffic.Splice(client, far)
	}
}

// isProviders is false for a connection of a child's, such as a credential tool that has other roots.
func (t *tunnel) isProviders(conn net.Conn) bool {
	peer, found := traffic.FindPeer(conn)
	return found && peer.HeldBy(t.provider)
}
