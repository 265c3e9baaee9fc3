package traffic

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	http1 = "http/1.1"
	http2 = "h2"
	// handshakeRecord is the first byte of TLS.
	handshakeRecord = 22
	// helloWait is how long a client has to begin. In some protocols, the server speaks first.
	helloWait = 2 * time.Second
)

// hello is what a client says first in a tunnel. It is empty unless that is TLS.
type hello struct {
	isTLS      bool
	serverName string
	protocols  []string
	curves     []tls.CurveID
	// hungUp is set if the client left without a word, as Go's does when another connection became free first.
	hungUp bool
}

// peekHello sends the client nothing, and returns a connection that reads from the first byte again.
// With patient, or on HTTPS's own port, the client is taken to be one that speaks first.
func peekHello(client net.Conn, address string, patient bool) (found hello, _ net.Conn) {
	wait := helloWait
	if patient || strings.HasSuffix(address, ":443") {
		wait = dialTimeout
	}
	var seen bytes.Buffer
	_ = client.SetReadDeadline(time.Now().Add(wait))
	_, err := io.CopyN(&seen, client, 1)
	found.hungUp = err != nil && !errors.Is(err, os.ErrDeadlineExceeded)
	if err == nil && seen.Bytes()[0] == handshakeRecord {
		_ = client.SetReadDeadline(time.Now().Add(dialTimeout))
		reader := io.MultiReader(bytes.NewReader([]byte{handshakeRecord}), io.TeeReader(client, &seen))
		_ = tls.Server(mute{ReadAhead{client, reader}}, &tls.Config{
			GetConfigForClient: func(info *tls.ClientHelloInfo) (*tls.Config, error) {
				found = hello{
					isTLS: true, serverName: info.ServerName,
					protocols: slices.Clone(info.SupportedProtos), curves: slices.Clone(info.SupportedCurves),
				}
				return nil, os.ErrClosed
			},
		}).Handshake()
	}
	_ = client.SetReadDeadline(time.Time{})
	return found, ReadAhead{client, io.MultiReader(&seen, client)}
}

// name is what the client will look for in the server's certificate.
func (h hello) name(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return cmp.Or(h.serverName, host)
}

// mute is a connection that sends nothing.
type mute struct{ net.Conn }

func (mute) Write(p []byte) (int, error) { return len(p), nil }

// offersHTTP reports whether the client can speak HTTP/1.1 inside TLS. gRPC offers only h2.
func (h hello) offersHTTP(address string) bool {
	return slices.Contains(h.protocols, http1) || h.isTLS && len(h.protocols) == 0 && strings.HasSuffix(address, ":443")
}

// errPrivate marks a server whose clients would not accept another's certificate, or could not be stood in for.
var errPrivate = errors.New("the server has a private certificate authority, or asks for a client certificate")

// classicCurves keep a hello within one packet. Some firewalls drop the longer one of a post-quantum key exchange.
var classicCurves = []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}

// shakeHands begins TLS with a server, and verifies it against roots, or the system's if nil.
// On an error it closes conn, and no request has been sent.
func shakeHands(
	ctx context.Context, conn net.Conn, name string, roots *x509.CertPool, curves []tls.CurveID, protocols []string,
) (*tls.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	server := tls.Client(conn, &tls.Config{
		ServerName: name, RootCAs: roots, NextProtos: protocols, CurvePreferences: curves,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return nil, errPrivate },
	})
	err := server.HandshakeContext(ctx)
	if err == nil {
		return server, nil
	}
	_ = conn.Close()
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, errPrivate
	}
	return nil, err
}
