package traffic

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const (
	rootsVar    = "SSL_CERT_FILE"
	awsRootsVar = "AWS_CA_BUNDLE" // replaces every other root for AWS's SDK
)

// systemBundles are where Linux distributions keep their roots. Go reads the first that exists.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	"/etc/pki/tls/cacert.pem", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
}

// Trust writes, in dir, the user's roots with the authority's added, and returns
// the variables that make a program use them. getenv gives the user's settings.
func (a *Authority) Trust(dir string, getenv func(string) string) (env []string, err error) {
	bundles := map[string][]string{rootsVar: systemBundles}
	for _, name := range []string{rootsVar, awsRootsVar} {
		if path := getenv(name); path != "" {
			bundles[name] = []string{path}
		}
	}
	for name, candidates := range bundles {
		roots, err := firstFile(candidates)
		if err != nil {
			return nil, fmt.Errorf("reading the certificates that you trust: %w", err)
		}
		if roots == nil && name == awsRootsVar {
			continue // the SDK will complain of the missing file, as it would have
		}
		path := filepath.Join(dir, name+".pem")
		if err := os.WriteFile(path, slices.Concat(a.PEM(), roots), 0o600); err != nil {
			return nil, err
		}
		env = append(env, name+"="+path)
	}
	slices.Sort(env)
	return env, nil
}

func firstFile(paths []string) ([]byte, error) {
	for _, path := range paths {
		if content, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
			return content, err
		}
	}
	return nil, nil
}

// AWSRoots returns the roots that AWS's SDK trusts in place of the system's, or nil.
func AWSRoots(getenv func(string) string) *x509.CertPool {
	path := getenv(awsRootsVar)
	if path == "" {
		return nil
	}
	pool := x509.NewCertPool()
	bundle, _ := os.ReadFile(path) // without it, nothing is trusted
	pool.AppendCertsFromPEM(bundle)
	return pool
}
