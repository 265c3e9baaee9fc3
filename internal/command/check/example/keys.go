package example

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// A keySet is one throwaway key in the forms that arguments ask for. Its certificate is an authority's.
type keySet struct{ private, public, authorized, certificate, request string }

var keys = sync.OnceValue(func() keySet {
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	subject := pkix.Name{CommonName: "stand-in.invalid"}
	authority := &x509.Certificate{
		Subject: subject, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	request := &x509.CertificateRequest{Subject: subject}
	return keySet{
		private:     inPEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)),
		public:      inPEM("PUBLIC KEY", must(x509.MarshalPKIXPublicKey(key.Public()))),
		authorized:  string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(key.Public())))),
		certificate: inPEM("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, authority, authority, key.Public(), key))),
		request:     inPEM("CERTIFICATE REQUEST", must(x509.CreateCertificateRequest(rand.Reader, request, key))),
	}
})

func inPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// must is for calls that take no input but the constants above.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
