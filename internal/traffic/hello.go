package traffic

import (
	"bytes"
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
	// helloWait is how long a client has to begin. In some protocols, the server speaks first.
	helloWait = 2 * time.Second
)

// hello is what a TLS client says first.
type hello struct {
	serverName string
	protocols  []string
}

// peekHello returns nil if the client does not speak TLS. Nothing is sent to the
// client, and the returned connection reads from the first byte again.
func peekHello(client net.Conn) (*hello, net.Conn) {
	const handshakeRecord = 22
	var seen bytes.Buffer
	var found *hello
	_ = client.SetReadDeadline(time.Now().Add(helloWait))
	_, err := io.CopyN(&seen, client, 1)
	if err == nil && seen.Bytes()[0] == handshakeRecord {
		_ = client.SetReadDeadline(time.Now().Add(dialTimeout))
		reader := io.MultiReader(bytes.NewReader([]byte{handshakeRecord}), io.TeeReader(client, &seen))
		_ = tls.Server(mute{ReadAhead{client, reader}}, &tls.Config{
			GetConfigForClient: func(info *tls.ClientHelloInfo) (*tls.Config, error) {
				found = &hello{serverName: info.ServerName, protocols: slices.Clone(info.SupportedProtos)}
				return nil, os.ErrClosed
			},
		}).Handshake()
	}
	_ = client.SetReadDeadline(time.Time{})
	return found, ReadAhead{client, io.MultiReader(&seen, client)}
}

// mute is a connection that sends nothing.
type mute struct{ net.Conn }

func (mute) Write(p []byte) (int, error) { return len(p), nil }

// offersHTTP reports whether the client will speak HTTP/1.1 inside TLS. gRPC offers only h2.
func (h *hello) offersHTTP(address string) bool {
	return h != nil && (slices.Contains(h.protocols, http1) || len(h.protocols) == 0 && strings.HasSuffix(address, ":443"))
}

// errPrivate marks a server whose clients would not accept another's certificate, or could not be stood in for.
var errPrivate = errors.New("the server has a private certificate authority, or asks for a client certificate")

// shakeHands begins TLS with a server, and verifies it against roots, or the system's if nil.
// On an error it closes conn. No byte of a request has been sent by then.
func shakeHands(ctx context.Context, conn net.Conn, name string, roots *x509.CertPool) (*tls.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	server := tls.Client(conn, &tls.Config{
		ServerName: name, RootCAs: roots, NextProtos: []string{http1},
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
