package traffic

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
)

// serveProxy speaks HTTP's proxy protocol with one client. plain gets requests
// with absolute URLs. connect gets each CONNECT, which it has to answer.
func serveProxy(client net.Conn, plain http.Handler, connect func(client net.Conn, address string)) {
	serveHTTP(client, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodConnect:
			conn, buffered, err := http.NewResponseController(w).Hijack()
			if err != nil {
				return
			}
			defer func() { _ = conn.Close() }()
			connect(ReadAhead{conn, buffered}, r.Host)
		case r.URL.IsAbs():
			plain.ServeHTTP(w, r)
		default:
			http.Error(w, "this is a proxy", http.StatusBadRequest)
		}
	}))
}

// answerConnect tells the client whether its tunnel is open, and reports that.
func answerConnect(client net.Conn, failure error) bool {
	if failure != nil {
		refuseConnect(client, "proxyconnect: "+failure.Error())
		return false
	}
	_, err := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	return err == nil
}

// refuseConnect puts the reason into the status line, which is all that clients show.
func refuseConnect(client net.Conn, reason string) {
	reason = strings.Join(strings.Fields(reason), " ")
	_, _ = fmt.Fprintf(client, "HTTP/1.1 502 %s\r\nContent-Length: 0\r\n\r\n", reason)
}

// Tunnel serves one client as a proxy that decrypts nothing.
func (r Route) Tunnel(client net.Conn) {
	serveProxy(client, relay(r.transport()), func(client net.Conn, address string) {
		server, err := r.Open(context.Background(), address)
		if answerConnect(client, err) {
			Splice(client, server)
		} else if err == nil {
			_ = server.Close()
		}
	})
}

// forward passes the requests of an API's client on, and tells it in a reply why one could not be.
func forward(transport http.RoundTripper) http.Handler {
	return passOn(transport, func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, "tfbisect's tunnel: "+err.Error(), http.StatusBadGateway)
	})
}

// relay passes any client's requests on. A connection that fails stays a failure, as a reply might be taken for data.
func relay(transport http.RoundTripper) http.Handler {
	return passOn(transport, func(w http.ResponseWriter, _ *http.Request, _ error) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			reset(conn)
			_ = conn.Close()
		}
	})
}

// passOn sends requests less the headers that are meant for a proxy.
func passOn(transport http.RoundTripper, failed func(http.ResponseWriter, *http.Request, error)) http.Handler {
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			// Signed requests must arrive as they were written.
			r.Out.URL.RawQuery = r.In.URL.RawQuery
			for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
				if values, ok := r.In.Header[name]; ok {
					r.Out.Header[name] = values
				}
			}
		},
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      quiet,
		ErrorHandler:  failed,
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Content-Type"] = nil // or one would be guessed
		proxy.ServeHTTP(w, r)
	})
}

// serveDecrypted ends the client's TLS, and gives handler its requests with the tunnel's address in their URLs.
func (a *Authority) serveDecrypted(client net.Conn, name, address string, handler http.Handler) {
	serveHTTP(a.Accept(client, name), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Scheme = "https"
		r.URL.Host = address
		handler.ServeHTTP(w, r)
	}))
}

// Impersonate serves one client as a proxy behind which handler is every server.
// unreadable is told of each tunnel that does not carry HTTP, which is closed.
func (a *Authority) Impersonate(client net.Conn, handler http.Handler, unreadable func(address string)) {
	serveProxy(client, handler, func(client net.Conn, address string) {
		if !answerConnect(client, nil) {
			return
		}
		if hello, client := peekHello(client, address, true); hello.offersHTTP(address) {
			a.serveDecrypted(client, hello.name(address), address, handler)
		} else if !hello.hungUp {
			unreadable(address)
		}
	})
}
