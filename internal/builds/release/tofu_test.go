package release

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	"github.com/opentofu/tofudl/branding"

	rt "github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

func serveTofu(t *testing.T, config rt.Config) (*rt.Server, Options) {
	binary := write(filepath.Join(t.TempDir(), "binary"), content, 0o700)
	config.OpenTofu = map[string]string{"1.0.0": binary, "1.1.0-rc1": binary, "1.1.0": binary}
	s := serve(t, rt.Site, config)
	return s, Options{ReleasesURL: s.URL, ReleasesKeyFile: s.KeyFile, CLI: cliConfig(t, true, "")}
}

func TestOpenTofusReleases(t *testing.T) {
	_, options := serveTofu(t, rt.Config{})
	c := catalog(t, options)
	inUse := tfaddr.Provider{}
	if got := listing(t, c, inUse); got != "1.0.0 1.1.0-rc1 1.1.0" {
		t.Errorf("listed %s", got)
	}
	build := install(t, c, inUse, one)
	if filepath.Base(build.Path) != "tofu" || !bytes.Equal(must(os.ReadFile(build.Path)), content) {
		t.Errorf("%s is not the executable", build.Path)
	}
	if !c.Ready(OpenTofu, one) || c.Ready(Terraform, one) {
		t.Error("the two CLIs' releases of one version are not kept apart")
	}

	_, options = serveTofu(t, rt.Config{Platform: "plan9_" + runtime.GOARCH})
	if got := listing(t, catalog(t, options), OpenTofu); got != "1.0.0! 1.1.0-rc1! 1.1.0!" {
		t.Errorf("listed %s for another platform", got)
	}
}

func TestOpenTofuIsVerified(t *testing.T) {
	for name, c := range map[string]struct {
		fault    rt.Fault
		otherKey bool
	}{
		"another key":         {otherKey: true},
		"an altered archive":  {fault: rt.On(".tar.gz", rt.Always, rt.Corrupt)},
		"altered checksums":   {fault: rt.On("SUMS", rt.Always, replace("  ", "   "))},
		"a missing signature": {fault: rt.On(".gpgsig", rt.Always, rt.Status(404))},
	} {
		s, options := serveTofu(t, rt.Config{})
		s.SetFault(c.fault)
		if c.otherKey {
			options.ReleasesKeyFile = ""
		}
		_, err := catalog(t, options).Install(t.Context(), OpenTofu, one)
		if !errors.Is(err, ErrOutOfReach) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOpenTofusOwnKey(t *testing.T) {
	ring := must(openpgp.ReadArmoredKeyRing(strings.NewReader(branding.DefaultGPGKey)))
	if got := ring[0].PrimaryKey.KeyIdString(); got != "0C0AF313E5FD9F80" {
		t.Errorf("the key is %s", got)
	}
}

func TestOnlyOpenTofuAcceptsAnExpiredSignature(t *testing.T) {
	for _, tofu := range []bool{false, true} {
		s := serve(t, rt.Registry, rt.Config{ExpiredSignature: true})
		c := catalog(t, Options{CLI: cliConfig(t, tofu, "")}, s)
		build, err := c.Install(t.Context(), tfaddr.MustParseProviderSource(s.Host+"/acme/sample"), one)
		if err == nil {
			build.Release()
		}
		if (err == nil) != tofu {
			t.Errorf("with tofu %v: got %v", tofu, err)
		}
	}
}

func TestAnExpiredKeyMustStillHaveSigned(t *testing.T) {
	r := viaSite(t, rt.Config{ExpiredKey: true})
	r.server.SetFault(rt.On("SUMS", rt.Always, replace("  ", "   ")))
	_, err := r.Install(t.Context(), sample, one)
	wantError(t, err, "not valid")
}
