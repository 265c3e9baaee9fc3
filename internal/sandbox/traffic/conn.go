package traffic

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"
)

// ReadAhead is a connection whose first bytes have already been read. Reader gives those and the rest.
type ReadAhead struct {
	net.Conn
	Reader io.Reader
}

func (c ReadAhead) Read(p []byte) (int, error) { return c.Reader.Read(p) }

// CloseWrite passes on the end of one direction.
func (c ReadAhead) CloseWrite() error { return closeWrite(c.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// reset ends a connection as its server ended the other half. Clients retry after a reset, and not after a close.
func reset(conn net.Conn) {
	switch c := conn.(type) {
	case ReadAhead:
		reset(c.Conn)
	case *oneConn:
		reset(c.Conn)
	case *tls.Conn:
		reset(c.NetConn())
	case *net.TCPConn:
		_ = c.SetLinger(0)
		_ = c.Close()
	}
}

// awaitClient waits until either side speaks or hangs up, and returns the client's first byte if it has sent one.
func awaitClient(client net.Conn, fromClient *bufio.Reader, server net.Conn, fromServer *bufio.Reader) (byte, bool) {
	serverSpoke := peekInBackground(server, fromServer)
	clientSpoke := peekInBackground(client, fromClient)
	select {
	case <-serverSpoke.done:
	case <-clientSpoke.done:
	}
	serverSpoke.stop()
	clientSpoke.stop()
	if fromClient.Buffered() == 0 {
		return 0, false
	}
	first, _ := fromClient.Peek(1)
	return first[0], true
}

// A peeking waits for a connection's next byte, and leaves that to be read.
type peeking struct {
	conn net.Conn
	done chan struct{}
}

func peekInBackground(conn net.Conn, from *bufio.Reader) peeking {
	p := peeking{conn, make(chan struct{})}
	go func() {
		_, _ = from.Peek(1)
		close(p.done)
	}()
	return p
}

func (p peeking) stop() {
	_ = p.conn.SetReadDeadline(time.Now())
	<-p.done
	_ = p.conn.SetReadDeadline(time.Time{})
}

// Splice copies both ways until the server ends or either side fails, and closes both.
func Splice(client, server net.Conn) {
	closeBoth := func() {
		_ = client.Close()
		_ = server.Close()
	}
	go func() {
		if _, err := io.Copy(server, client); err != nil {
			closeBoth()
		}
		_ = closeWrite(server) // the client may still be waiting for a reply
	}()
	if _, err := io.Copy(client, server); errors.Is(err, syscall.ECONNRESET) {
		reset(client)
	}
	closeBoth()
}

// quiet keeps the servers' complaints out of stderr, which is Terraform's.
var quiet = log.New(io.Discard, "", 0)

// serveHTTP serves one connection, and returns once it has been closed.
func serveHTTP(conn net.Conn, handler http.Handler) {
	listener := &oneConn{Conn: conn, closed: make(chan struct{})}
	server := &http.Server{Handler: handler, ErrorLog: quiet, DisableGeneralOptionsHandler: true}
	_ = server.Serve(oneListener{listener})
}

// oneConn is a connection that says when it is closed.
type oneConn struct {
	net.Conn
	accepted bool
	closed   chan struct{}
	once     sync.Once
}

func (c *oneConn) Close() error {
	defer c.once.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

func (c *oneConn) CloseWrite() error { return closeWrite(c.Conn) }

// oneListener accepts its connection, and then waits for that to be closed.
type oneListener struct{ conn *oneConn }

func (l oneListener) Accept() (net.Conn, error) {
	if !l.conn.accepted {
		l.conn.accepted = true
		return l.conn, nil
	}
	<-l.conn.closed
	return nil, net.ErrClosed
}

func (l oneListener) Close() error   { return nil }
func (l oneListener) Addr() net.Addr { return l.conn.LocalAddr() }

// Serve calls serve for each connection, in a goroutine of its own, until the listener is closed.
func Serve(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			go serve(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(50 * time.Millisecond) // out of descriptors, for now
		}
	}
}
