package release

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	rt "github.com/tfbisect/tfbisect/internal/testbed/releasetest"
)

// A limit on file size fails a write part of the way, as a full disk does.
func TestFailedWriteIsAnError(t *testing.T) {
	binary := write(filepath.Join(t.TempDir(), "binary"), content, 0o700)
	check(os.Truncate(binary, 8<<20))
	s := must(rt.Site(rt.Config{Compress: true, Products: []rt.Product{{Type: "sample", Executable: binary, Versions: []string{"1.0.0"}}}}))
	defer s.Close()
	var usual syscall.Rlimit
	check(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	for stage, limit := range map[string]uint64{"partial": 300_000, "terraform-provider-sample_v1.0.0": 4 << 20} {
		c := catalog(t, Options{ReleasesURL: s.URL, ReleasesKeyFile: s.KeyFile})
		check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: usual.Max}))
		_, err := c.Install(t.Context(), sample, one)
		check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
		wantError(t, err, stage)
		wantError(t, err, "make room")
		wantEmpty(t, c.cache)
		install(t, c, sample, one)
	}
}
