package release

import (
	"fmt"
	"path/filepath"
	"strings"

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
