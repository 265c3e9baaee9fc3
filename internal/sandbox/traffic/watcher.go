package traffic

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"slices"
	"sync"
)

// A Watcher passes a provider's traffic on as it is, and keeps a copy. The very bytes
// are passed on, each connection on one of its own, so nothing is changed or sent
// twice, and no fault in reading the copy can hold them up.
type Watcher struct {
	Route Route
	// Authority ends the provider's TLS. Without one, only plain HTTP is kept.
	Authority *Authority
	Roots     *x509.CertPool // nil for the system's
	Dir       string         // where long bodies wait

	// Keep gets each exchange, from many goroutines. Without it, nothing is read.
	Keep func(*Exchange)
	// Missed is told of each server whose traffic passed unseen, and why.
	Missed func(address, why string)

	unreadable sync.Map // from a server's address to why
	takesHTTP1 sync.Map // the addresses of servers that do so without saying it
}

// Serve speaks SOCKS or HTTP's proxy protocol with one of the provider's connections, and closes it.
func (w *Watcher) Serve(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	buffered := bufio.NewReader(conn)
	client := ReadAhead{conn, buffered}
	switch first, err := buffered.Peek(1); {
	case err != nil:
	case first[0] == socksVersion:
		w.serveSOCKS(client, buffered)
	case w.Keep == nil:
		w.Route.Tunnel(client)
	default:
		serveProxy(client, relay(watchedTransport{w}), w.connect)
	}
}

// serveSOCKS serves a client that went by HTTP_PROXY. A few use that for HTTPS too.
func (w *Watcher) serveSOCKS(client net.Conn, buffered *bufio.Reader) {
	address, err := readSOCKS(client, buffered)
	if err != nil {
		return
	}
	route := w.Route.AsPlainHTTP()
	server, err := route.openFor(client, buffered, address)
	if err == nil {
		defer func() { _ = server.Close() }()
	}
	if !answerSOCKS(client, err) {
		return
	}
	fromServer := bufio.NewReader(server)
	first, clientSpoke := awaitClient(client, buffered, server, fromServer)
	switch answering := (ReadAhead{server, fromServer}); {
	case w.Keep == nil || !clientSpoke:
		Splice(client, answering)
	case first == handshakeRecord:
		w.passTLS(client, answering, route, address)
	default:
		w.watch(client, answering, url.URL{Scheme: "http"})
	}
}

func (w *Watcher) connect(client net.Conn, address string) {
	buffered := bufio.NewReader(client)
	client = ReadAhead{client, buffered}
	server, err := w.Route.openFor(client, buffered, address)
	if err == nil {
		defer func() { _ = server.Close() }()
	}
	if answerConnect(client, err) {
		w.passTLS(client, server, w.Route, address)
	}
}

// passTLS decrypts a connection if that is sure to work, and else passes it on unread.
func (w *Watcher) passTLS(client, server net.Conn, route Route, address string) {
	if w.Authority == nil {
		Splice(client, server)
		return
	}
	hello, client := peekHello(client, address, false)
	why, known := w.unreadable.Load(address)
	switch {
	case hello.hungUp:
		return
	case known:
	case !hello.offersHTTP(address):
		why = errNoHTTP1.Error()
	default:
		secured, err := w.secure(server, hello, route, address)
		if err == nil {
			w.decrypt(client, secured, hello.name(address), address)
			return
		}
		why = err.Error()
		if errors.Is(err, errPrivate) || errors.Is(err, errNoHTTP1) || errors.Is(err, context.DeadlineExceeded) {
			w.unreadable.Store(address, why)
		}
		if server, err = route.Open(context.Background(), address); err != nil {
			reset(client)
			return
		}
	}
	w.Missed(address, why.(string))
	Splice(client, server)
}

var errNoHTTP1 = errors.New("it does not speak HTTP/1.1 over TLS")

// secure begins TLS with a server, for HTTP/1.1. One that does not name that protocol may have only HTTP/2.
func (w *Watcher) secure(server net.Conn, hello hello, route Route, address string) (*tls.Conn, error) {
	ctx := context.Background()
	secured, err := shakeHands(ctx, server, hello.name(address), w.Roots, hello.curves)
	if err != nil {
		return nil, err
	}
	_, known := w.takesHTTP1.Load(address)
	if known || secured.ConnectionState().NegotiatedProtocol == http1 || !slices.Contains(hello.protocols, http2) {
		return secured, nil
	}
	// A server may serve one connection at a time.
	_ = secured.Close()
	if server, err = route.Open(ctx, address); err != nil {
		return nil, err
	}
	if secured, err = shakeHands(ctx, server, hello.name(address), w.Roots, hello.curves, http2, http1); err != nil {
		return nil, err
	}
	if secured.ConnectionState().NegotiatedProtocol == http2 {
		_ = secured.Close()
		return nil, errNoHTTP1
	}
	w.takesHTTP1.Store(address, true)
	return secured, nil
}

func (w *Watcher) decrypt(client, server net.Conn, name, address string) {
	defer func() { _ = server.Close() }()
	secured := w.Authority.Accept(client, name)
	defer func() { _ = secured.Close() }()
	err := secured.Handshake()
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		const why = "the provider has certificate authorities of its own"
		w.unreadable.Store(address, why)
		w.Missed(address, why)
	}
	if err == nil {
		w.watch(secured, server, url.URL{Scheme: "https", Host: address})
	}
}
