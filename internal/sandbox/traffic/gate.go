package traffic

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

// A Gate serves one provider process. It reads each request, and sends those that
// its policy knows to change nothing by one route and all else by another. Its
// owner cuts the second route, after which only a checked request has a way out.
type Gate struct {
	Policy    Policy
	Authority *Authority
	Roots     *x509.CertPool // nil for the system's

	// Reads is the way for requests that the policy passes.
	Reads Route
	// Others is the way for other requests, and for whatever cannot be decrypted.
	Others Route
	// IsCut reports whether Others has been cut. It only serves to give a better answer than a failed dial.
	IsCut func() bool

	// Passed is told of each read, and Refused of each request or tunnel that was turned away.
	Passed  func(Request)
	Refused func(name string)

	setUp         sync.Once
	reads, others http.Handler
	readable      sync.Map // from a server's address to whether its TLS can end here
}

// Serve speaks the proxy protocol with one of the provider's connections, and closes it.
func (g *Gate) Serve(client net.Conn) {
	g.setUp.Do(func() {
		reads := g.Reads.transport()
		others := g.Others.transport()
		config := &tls.Config{RootCAs: g.Roots, CurvePreferences: classicCurves}
		reads.TLSClientConfig = config
		others.TLSClientConfig = config.Clone()
		reads.DisableKeepAlives = false
		reads.MaxIdleConnsPerHost = 16
		reads.IdleConnTimeout = 30 * time.Second
		g.reads = forward(reads)
		g.others = forward(others)
	})
	serveProxy(client, http.HandlerFunc(g.pass), g.connect)
}

func (g *Gate) pass(w http.ResponseWriter, r *http.Request) {
	request := peek(r)
	switch why := g.Policy.Check(request); {
	case why == nil:
		g.Passed(request)
		g.reads.ServeHTTP(w, r)
	case g.IsCut():
		g.Refused(request.String())
		Refuse(w, request, "only reads pass the fence, and "+why.Error())
	default:
		g.others.ServeHTTP(w, r)
	}
}

func (g *Gate) connect(client net.Conn, address string) {
	ctx := context.Background()
	var probe net.Conn
	if _, known := g.readable.Load(address); !known {
		var err error
		if probe, err = g.Reads.Open(ctx, address); err != nil {
			answerConnect(client, err)
			return
		}
		defer func() { _ = probe.Close() }()
	}
	if !answerConnect(client, nil) {
		return
	}
	hello, client := peekHello(client, address, g.IsCut())
	if hello.hungUp {
		return
	}
	host, _, _ := net.SplitHostPort(address)
	decrypt := hello.offersHTTP(address) && strings.EqualFold(hello.name(address), host) &&
		g.isReadable(ctx, address, probe)
	if probe != nil {
		_ = probe.Close()
	}
	if decrypt {
		g.Authority.serveDecrypted(client, host, address, http.HandlerFunc(g.pass))
	} else if server, err := g.Others.Open(ctx, address); err == nil {
		Splice(client, server)
	} else if g.IsCut() {
		g.Refused("CONNECT " + address)
	}
}

// isReadable shakes hands with a server on probe, unless its answer is known.
func (g *Gate) isReadable(ctx context.Context, address string, probe net.Conn) bool {
	if readable, known := g.readable.Load(address); known {
		return readable.(bool)
	}
	host, _, _ := net.SplitHostPort(address)
	server, err := shakeHands(ctx, probe, host, g.Roots, classicCurves, []string{http1})
	if err == nil {
		_ = server.Close()
	}
	if err == nil || errors.Is(err, errPrivate) {
		g.readable.Store(address, err == nil)
	}
	return err == nil
}
