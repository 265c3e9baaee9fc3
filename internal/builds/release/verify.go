package release

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfbisect/tfbisect/internal/util/httpclient"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// unverified is an ErrOutOfReach for a release whose checksums or signature are wrong.
// A maintenance page in the place of any of its files looks just so.
type unverified struct{ unavailable }

func (e unverified) Unwrap() error { return e.unavailable }

func unverifiedf(format string, args ...any) error {
	return unverified{unavailable(fmt.Sprintf(format, args...))}
}

// verifyTwice runs verify once more if it finds the release unverified, as a file may have been damaged on the way.
func verifyTwice(verify func() error) error {
	if err := verify(); !is[unverified](err) {
		return err
	}
	return verify()
}

// checkSignature returns nil if one of the keys, of which there must be one at least, signed the checksums.
func checkSignature(armoredKeys []string, sums, signature []byte, tofu bool) (err error) {
	for _, key := range armoredKeys {
		var ring openpgp.EntityList
		ring, err = openpgp.ReadArmoredKeyRing(strings.NewReader(key))
		if err == nil {
			_, err = openpgp.CheckDetachedSignature(ring, bytes.NewReader(sums), bytes.NewReader(signature), nil)
		}
		if err == nil || onlyExpired(err, tofu) {
			return nil
		}
	}
	return err
}

// onlyExpired reports whether the CLI would accept a signature in spite of err. Old releases outlive their keys, and
// expiry is reported only for a signature that is otherwise right.
// https://github.com/hashicorp/terraform/blob/v1.11.4/internal/getproviders/package_authentication.go
// https://github.com/opentofu/opentofu/blob/v1.11.0/internal/getproviders/package_authentication.go
func onlyExpired(err error, tofu bool) bool {
	return errors.Is(err, pgperrors.ErrKeyExpired) || tofu && errors.Is(err, pgperrors.ErrSignatureExpired)
}

// A verifier checks a downloaded zip, given its path and its SHA-256 in hex.
type verifier func(path, sum string) error

// damagedf is a verifier's error for a zip that is worth downloading again.
func damagedf(format string, args ...any) error {
	return &httpclient.Error{Cause: httpclient.Damaged, Err: fmt.Errorf(format, args...)}
}

func hasSum(want string) verifier {
	return func(_, sum string) error {
		if !strings.EqualFold(sum, want) {
			return damagedf("expected %q, got %q", want, sum)
		}
		return nil
	}
}

// signedSum looks a file up in the text of a SHA256SUMS file.
func signedSum(sums []byte, filename string) (string, error) {
	for line := range strings.Lines(string(sums)) {
		if f := strings.Fields(line); len(f) == 2 && strings.TrimPrefix(f[1], "*") == filename {
			return f[0], nil
		}
	}
	return "", unverifiedf("its checksums do not cover %q; tell whoever publishes it", filename)
}

// versionInName matches what follows the provider's name in terraform-provider-NAME_v1.2.3_x5.
var versionInName = lazyregexp.New(`^_v?(\d+\.\d+\.\d+[^_]*)`)

// checkName refuses an executable whose name says that it is a version other than v.
func checkName(path string, p tfaddr.Provider, v *version.Version) error {
	file := filepath.Base(path)
	rest := strings.TrimSuffix(strings.ToLower(strings.TrimPrefix(file, productName(p))), ".exe")
	match := versionInName.FindStringSubmatch(rest)
	if match == nil {
		return nil
	}
	named, err := version.NewVersion(match[1])
	if err != nil || named.Core().Equal(v.Core()) && strings.EqualFold(named.Prerelease(), v.Prerelease()) {
		return nil
	}
	return noBuild(fmt.Sprintf("the mirror's executable for %s is named for another version: %q; correct the mirror",
		v, file))
}
