package plugin

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// clientCertVar has Terraform's certificate, unless it goes without TLS. The provider's is in the handshake.
// https://github.com/hashicorp/go-plugin/blob/v1.6.3/mtls.go
const clientCertVar = "PLUGIN_CLIENT_CERT"

// serverName is the one in every plugin's certificate.
const serverName = "localhost"

// security is the mutual TLS on both sides of a shim, which shows one certificate of its own to each. It is nil for none.
type security struct {
	own       tls.Certificate
	terraform *x509.CertPool
}

func newSecurity(terraformsPEM string) (*security, error) {
	if terraformsPEM == "" {
		return nil, nil
	}
	s := &security{terraform: x509.NewCertPool()}
	if !s.terraform.AppendCertsFromPEM([]byte(terraformsPEM)) {
		return nil, errors.New(clientCertVar + " holds no certificate")
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: serverName}, DNSNames: []string{serverName},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		IsCA: true, BasicConstraintsValid: true,
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	s.own = tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
	return s, err
}

func (s *security) providersEnv() []string {
	if s == nil {
		return nil
	}
	return []string{clientCertVar + "=" + string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.own.Certificate[0]}))}
}

// toProvider returns nil if the provider has no TLS.
func (s *security) toProvider(h Handshake) (*tls.Config, error) {
	if s == nil || h.InClear() {
		return nil, nil
	}
	der, _ := base64.RawStdEncoding.DecodeString(h.certificate) // a fault shows in parsing it
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	return &tls.Config{Certificates: []tls.Certificate{s.own}, RootCAs: roots, ServerName: serverName}, nil
}

// forTerraform admits Terraform alone. It also returns the certificate for the handshake.
func (s *security) forTerraform(inner net.Listener) (_ net.Listener, certificate string) {
	config := &tls.Config{
		Certificates: []tls.Certificate{s.own}, NextProtos: []string{"h2"},
		ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: s.terraform,
	}
	return tls.NewListener(inner, config), base64.RawStdEncoding.EncodeToString(s.own.Certificate[0])
}
