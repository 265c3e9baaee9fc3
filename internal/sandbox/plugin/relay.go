// Package plugin stands between Terraform and a provider process: it relays
// their gRPC calls, notes the values in them, and keeps the provider's trace if it crashes.
package plugin

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"strings"
	"time"
)

// A Handshake is the line by which a plugin says where it listens.
type Handshake struct {
	core             string
	Protocol         int
	Network, Address string
	certificate      string
}

// ParseHandshake reports false unless the line announces gRPC.
func ParseHandshake(line string) (Handshake, bool) {
	// The fields are two versions, network, address, protocol and, if it has one, a certificate.
	fields := strings.Split(strings.TrimSpace(line)+"|", "|")
	if len(fields) < 6 || fields[4] != "grpc" || strings.Join(fields[6:], "") != "" {
		return Handshake{}, false
	}
	protocol, err := strconv.Atoi(fields[1])
	return Handshake{fields[0], protocol, fields[2], fields[3], fields[5]}, err == nil
}

// InClear reports whether the plugin speaks without TLS.
func (h Handshake) InClear() bool { return h.certificate == "" }

func (h Handshake) String() string {
	return fmt.Sprintf("%s|%d|%s|%s|grpc|%s\n", h.core, h.Protocol, h.Network, h.Address, h.certificate)
}

// quiet keeps complaints out of stderr, which is Terraform's.
var quiet = log.New(io.Discard, "", 0)

func onlyHTTP2() *http.Protocols {
	var p http.Protocols
	p.SetHTTP2(true)
	p.SetUnencryptedHTTP2(true)
	return &p
}

// NewServer returns a server for Terraform's calls. A call's method is its URL's path.
func NewServer(handler http.HandlerFunc) *http.Server {
	return &http.Server{
		Handler: handler, Protocols: onlyHTTP2(), ErrorLog: quiet,
		// The default of 250 would queue calls at a high -parallelism.
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 1 << 16},
	}
}

// Forward passes calls to the provider at an address. If that fails the provider
// is most likely dying, so the answer waits a moment, or until gone is closed.
func Forward(network, address string, gone <-chan struct{}) http.Handler {
	return forward(Handshake{Network: network, Address: address}, nil, gone)
}

// forward is Forward with TLS, unless that is nil.
func forward(provider Handshake, secure *tls.Config, gone <-chan struct{}) http.Handler {
	scheme := "http"
	if secure != nil {
		scheme = "https"
	}
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme = scheme
			r.Out.URL.Host = "provider"
		},
		Transport: &http.Transport{
			Protocols:          onlyHTTP2(),
			TLSClientConfig:    secure,
			DisableCompression: true,
			HTTP2:              &http.HTTP2Config{MaxReadFrameSize: 1 << 20},
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				return (&net.Dialer{}).DialContext(ctx, provider.Network, provider.Address)
			},
		},
		FlushInterval: -1,
		ErrorLog:      quiet,
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, _ error) {
			select {
			case <-r.Context().Done():
			case <-gone:
			case <-time.After(2 * time.Second):
			}
			w.WriteHeader(http.StatusServiceUnavailable)
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		proxy.ServeHTTP(&answerWriter{ResponseWriter: w}, r)
	})
}

// An answerWriter keeps a trailers-only answer whole. That is one frame, which has the
// status among its headers and ends the stream. Flushed early, it would go out as two.
type answerWriter struct {
	http.ResponseWriter
	trailersOnly bool
}

func (w *answerWriter) WriteHeader(status int) {
	w.trailersOnly = w.Header().Get("Grpc-Status") != ""
	w.ResponseWriter.WriteHeader(status)
}

func (w *answerWriter) Flush() {
	if flusher, ok := w.ResponseWriter.(http.Flusher); ok && !w.trailersOnly {
		flusher.Flush()
	}
}
