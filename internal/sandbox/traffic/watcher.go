package traffic

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"sync"
)

// A Watcher passes a provider's traffic on as it is, and keeps a copy. The very bytes
// are passed on, each connection on one of its own, so nothing is changed or sent
// twice, and no fault in reading the copy can hold them up.
type Watcher struct {
	Route Route
	// Provider is the type of the one that is watched, if that is known.
	Provider string
	// Authority ends the provider's TLS. Without one, only plain HTTP is kept.
	Authority *Authority
	Roots     *x509.CertPool // nil for the system's
	Dir       string         // where long bodies wait

	// Keep gets each exchange, from many goroutines. Without it, nothing is read.
	Keep func(*Exchange)
	// Missed is told of each server whose traffic passed unseen, and why.
	Missed func(address, why string)

	unreadable  sync.Map // from a server's address to why
	goesByWords sync.Map // the addresses whose client retries by an error's text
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
	if err != nil {
		w.tell(client, buffered, address, err, proxyReply{
			accept: func() bool { return answerSOCKS(client, nil) },
			refuse: func() { answerSOCKS(client, err) },
		})
		return
	}
	defer func() { _ = server.Close() }()
	if !answerSOCKS(client, nil) {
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
	if err != nil {
		w.tell(client, buffered, address, err, proxyReply{
			accept: func() bool { return answerConnect(client, nil) },
			refuse: func() { refuseConnect(client, err.Error()) }, // as the provider would have had it by itself
		})
		return
	}
	defer func() { _ = server.Close() }()
	if answerConnect(client, nil) {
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
		why = "the provider offers no HTTP/1.1 there, as with gRPC"
	default:
		ctx := context.Background()
		secured, err := shakeHands(ctx, server, hello.name(address), w.Roots, hello.curves, hello.protocols)
		if err == nil {
			w.decrypt(client, secured, hello.name(address), address)
			return
		}
		why = err.Error()
		if errors.Is(err, errPrivate) || errors.Is(err, context.DeadlineExceeded) {
			w.unreadable.Store(address, why)
		}
		if server, err = route.Open(ctx, address); err != nil {
			reset(client)
			return
		}
	}
	w.Missed(address, why.(string))
	Splice(client, server)
}

// decrypt agrees with the client on the protocol that the server chose from the client's own list.
func (w *Watcher) decrypt(client net.Conn, server *tls.Conn, name, address string) {
	defer func() { _ = server.Close() }()
	protocol := server.ConnectionState().NegotiatedProtocol
	secured := w.Authority.accept(client, name, protocol)
	defer func() { _ = secured.Close() }()
	err := secured.Handshake()
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		const why = "the provider has certificate authorities of its own"
		w.unreadable.Store(address, why)
		w.Missed(address, why)
	}
	switch origin := (url.URL{Scheme: "https", Host: address}); {
	case err != nil:
	case protocol == http2:
		w.watchHTTP2(secured, server, origin)
	default:
		w.watch(secured, server, origin)
	}
}
