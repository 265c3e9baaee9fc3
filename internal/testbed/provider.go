package testbed

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
)

// Releases lists the sample provider's versions, oldest first.
var Releases = []string{
	"0.9.0", "1.0.0", "1.1.0", "1.2.0", "1.3.0", "1.4.0", "1.5.0", "1.5.1", "1.6.0", "1.7.0", "1.8.0", "1.9.0",
	"2.0.0-rc1", "2.0.0-rc9", "2.0.0-rc10", "2.0.0", "2.1.0", "2.2.0", "2.3.0", "2.4.0", "3.0.0",
}

const platform = runtime.GOOS + "_" + runtime.GOARCH

var startDir, _ = os.Getwd()

// Provider builds the sample provider, once for all test processes, and returns
// the binary. Callers share that file and must not change it.
func Provider() (string, error) {
	if short() {
		return "", errShort
	}
	return buildProvider()
}

var buildProvider = sync.OnceValues(func() (string, error) {
	if goToolErr != nil {
		return "", fmt.Errorf("building the sample provider needs Go on PATH: %w", goToolErr)
	}
	source, files, err := providerSource()
	if err != nil {
		return "", err
	}
	name := executable("terraform-provider-sample")
	// Maps print in key order, so the sum is stable.
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %q", runtime.Version(), platform, files))
	dir, err := cached(fmt.Sprintf("provider-%x", sum[:8]), func(dir string) error {
		cmd := exec.Command(goTool, "build", "-trimpath", "-buildvcs=false", "-ldflags", "-s -w",
			"-o", filepath.Join(dir, name), ".")
		cmd.Dir = source
		cmd.Env = slices.Concat(environ, []string{"CGO_ENABLED=0", "GOWORK=off"})
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("building the sample provider: %w\n%s", err, out)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, name), nil
})

// providerSource finds testdata/provider and reads the files that its build uses.
func providerSource() (dir string, files map[string]string, err error) {
	for root := startDir; ; root = filepath.Dir(root) {
		dir = filepath.Join(root, "testdata", "provider")
		if _, err := os.Stat(filepath.Join(dir, "release.go")); err == nil {
			break
		}
		if root == filepath.Dir(root) {
			return "", nil, errors.New("testdata/provider not found; run this from inside the tfbisect checkout")
		}
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", nil, err
	}
	files = map[string]string{}
	for _, e := range entries {
		if slices.Contains([]string{".go", ".mod", ".sum"}, filepath.Ext(e.Name())) {
			text, err := os.ReadFile(filepath.Join(dir, e.Name()))
			if err != nil {
				return "", nil, err
			}
			files[e.Name()] = string(text)
		}
	}
	return dir, files, nil
}

// Mirror makes dir an unpacked filesystem mirror with the given versions (by
// default all Releases) of the sample provider under address, such as
// registry.terraform.io/hashicorp/sample. The versions are hard links to one copy.
func Mirror(dir, address string, versions ...string) error {
	built, err := Provider()
	if err != nil {
		return err
	}
	binary, err := os.ReadFile(built)
	if err != nil {
		return err
	}
	if len(versions) == 0 {
		versions = Releases
	}
	first := ""
	for _, v := range versions {
		file := filepath.Join(dir, address, v, platform, executable("terraform-provider-"+path.Base(address)+"_v"+v))
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		if first != "" && os.Link(first, file) == nil {
			continue
		}
		if err := os.WriteFile(file, binary, 0o755); err != nil {
			return err
		}
		first = file
	}
	return nil
}
