// Package testbed gives tests and the demo what they run against: Terraform and
// the sample provider in testdata/provider. It also skips the tests that a machine cannot run,
// and under -short all that need an outside program.
package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"
)

const terraformVersion = "1.11.4"

// These are read at start-up because tests go on to change HOME and PATH.
var (
	environ           = os.Environ()
	userCache, _      = os.UserCacheDir()
	goTool, goToolErr = exec.LookPath("go")
)

// Terraform returns the CLI to test with: $TFBISECT_TEST_CLI, else terraform on
// PATH, else one fetched with hc-install.
func Terraform() (string, error) {
	if short() {
		return "", errShort
	}
	if cli := os.Getenv("TFBISECT_TEST_CLI"); cli != "" {
		path, err := exec.LookPath(cli)
		if err != nil {
			return "", fmt.Errorf("TFBISECT_TEST_CLI must name a terraform or tofu executable: %w", err)
		}
		return filepath.Abs(path)
	}
	if path, err := exec.LookPath("terraform"); err == nil {
		return path, nil
	}
	return fetchTerraform()
}

// fetchTerraform tries once, so that without a network each test does not wait for it anew.
var fetchTerraform = sync.OnceValues(func() (string, error) {
	dir, err := cached("terraform-"+terraformVersion, func(dir string) error {
		_, err := (&releases.ExactVersion{
			Product:    product.Terraform,
			Version:    version.Must(version.NewVersion(terraformVersion)),
			InstallDir: dir,
			Timeout:    10 * time.Minute,
		}).Install(context.Background())
		if err != nil {
			return err
		}
		// hc-install can report success for a file it only partly unpacked.
		return exec.Command(filepath.Join(dir, executable("terraform")), "-help").Run()
	})
	if err != nil {
		return "", fmt.Errorf("terraform is not on PATH, and %s could not be downloaded from releases.hashicorp.com. "+
			"Install Terraform, or name a terraform or tofu executable in TFBISECT_TEST_CLI: %w", terraformVersion, err)
	}
	return filepath.Join(dir, executable("terraform")), nil
})

// cached returns a directory that fill has filled, once for all test processes.
func cached(name string, fill func(dir string) error) (string, error) {
	root := userCache
	if root == "" {
		root = os.TempDir()
	}
	dir := filepath.Join(root, "tfbisect-testbed", name)
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	if err := os.Mkdir(partial, 0o755); err != nil {
		return "", err
	}
	if err := fill(partial); err != nil {
		return "", err
	}
	return dir, os.Rename(partial, dir)
}

func executable(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}
