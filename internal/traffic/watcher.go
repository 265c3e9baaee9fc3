package traffic

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// An Exchange is a request and its whole reply. Its bodies last only while Keep runs.
type Exchange struct {
	Began, Ended time.Time
	Request      *http.Request  // with an absolute URL
	Reply        *http.Response // its head
	RequestBody  *Body
	ReplyBody    *Body

	requestCut bool // its body did not pass to its end
}

// A Watcher passes a provider's traffic on as it is, and keeps a copy. Inside TLS
// the very bytes are passed on, each connection on one of its own, so nothing is
// changed or sent twice, and no fault in reading the copy can hold them up.
type Watcher struct {
	Route     Route
	Authority *Authority
	Roots     *x509.CertPool // nil for the system's
	Dir       string         // where long bodies wait

	// Keep gets each exchange, from many goroutines.
	Keep func(*Exchange)
	// Missed is told of each server whose traffic passed unseen, and why.
	Missed func(address, why string)

	unreadable sync.Map // from a server's address to why
}

// Serve speaks the proxy protocol with one of the provider's connections, and closes it.
func (w *Watcher) Serve(client net.Conn) {
	serveProxy(client, forward(watchedTransport{w}), w.connect)
}

func (w *Watcher) connect(client net.Conn, address string) {
	ctx := context.Background()
	server, err := w.Route.Open(ctx, address)
	if !answerConnect(client, err) {
		if err == nil {
			_ = server.Close()
		}
		return
	}
	hello, client := peekHello(client, address, false)
	why, known := w.unreadable.Load(address)
	switch {
	case hello.hungUp:
		_ = server.Close()
		return
	case known:
	case !hello.offersHTTP(address):
		why = "it does not speak HTTP/1.1 over TLS"
	default:
		secured, err := shakeHands(ctx, server, hello.name(address), w.Roots, hello.curves)
		if err == nil {
			w.decrypt(client, secured, hello.name(address), address)
			return
		}
		if why = err.Error(); errors.Is(err, errPrivate) || errors.Is(err, context.DeadlineExceeded) {
			w.unreadable.Store(address, why)
		}
		if server, err = w.Route.Open(ctx, address); err != nil {
			return
		}
	}
	w.Missed(address, why.(string))
	Splice(client, server)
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
		w.watch(secured, server, address)
	}
}

func (w *Watcher) newExchange(began time.Time, request *http.Request) *Exchange {
	return &Exchange{
		Began: began, Request: request,
		RequestBody: &Body{dir: w.Dir, limit: MaxRequestBody}, ReplyBody: &Body{dir: w.Dir, limit: MaxReplyBody},
	}
}

// keep hands over an exchange. Not even a panic there may stop the traffic.
func (w *Watcher) keep(e *Exchange) {
	defer func() {
		if cause := recover(); cause != nil {
			w.Missed(e.Request.URL.Host, fmt.Sprint("a call could not be kept: ", cause))
		}
	}()
	if e.requestCut && !e.RequestBody.TooLong() { // a part of it may not show that it is a login
		w.Missed(e.Request.URL.Host, "a request was answered before it had been sent whole")
		return
	}
	e.Ended = time.Now()
	w.Keep(e)
}

func (e *Exchange) discard() {
	e.RequestBody.discard()
	e.ReplyBody.discard()
}

// watchedTransport sends a request that came without TLS.
type watchedTransport struct{ watcher *Watcher }

func (t watchedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	e := t.watcher.newExchange(time.Now(), r)
	sent := make(chan struct{})
	switch r = r.Clone(r.Context()); {
	case r.Body == nil:
		close(sent)
	case 0 < r.ContentLength && r.ContentLength <= MaxRequestBody:
		// Read first, as a transport stops reading a body once the server has answered.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return nil, err
		}
		_, _ = e.RequestBody.Write(body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		close(sent)
	default:
		r.Body = &copied{ReadCloser: r.Body, to: e.RequestBody, done: func(whole bool) {
			e.requestCut = !whole
			close(sent)
		}}
	}
	finish := func(whole bool) {
		<-sent
		if whole {
			t.watcher.keep(e)
		}
		e.discard()
	}
	reply, err := t.watcher.Route.transport().RoundTrip(r)
	if err != nil || reply.StatusCode == http.StatusSwitchingProtocols {
		go finish(false)
		return reply, err
	}
	e.Reply = &http.Response{StatusCode: reply.StatusCode, Header: reply.Header.Clone()}
	reply.Body = &copied{ReadCloser: reply.Body, to: e.ReplyBody, done: finish}
	return reply, nil
}

// copied is a body that is copied as it is read. done is told at its close whether it was read to its end.
type copied struct {
	io.ReadCloser
	to   *Body
	done func(whole bool)

	mu            sync.Mutex // a transport may close a body while it reads it
	whole, closed bool
}

func (c *copied) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		_, _ = c.to.Write(p[:n])
		c.whole = err == io.EOF
	}
	return n, err
}

func (c *copied) Close() error {
	c.mu.Lock()
	first := !c.closed
	c.closed = true
	c.mu.Unlock()
	if first {
		c.done(c.whole)
	}
	return c.ReadCloser.Close()
}
