package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// noSkipVar, if set, fails each test that would be skipped.
const noSkipVar = "TFBISECT_TEST_NO_SKIP"

// Skip ends a test that this machine cannot run. The message says what to install or change.
// No test skips but here and in Long, which the linter checks, so that CI can forbid skips.
func Skip(t testing.TB, format string, args ...any) {
	t.Helper()
	why := fmt.Sprintf(format, args...)
	if os.Getenv(noSkipVar) != "" {
		t.Fatalf("%s (%s forbids skipping it)", why, noSkipVar)
	}
	t.Skip(why) //nolint:forbidigo // the one skip for want of something
}

// Need returns the absolute path of a program on PATH, or skips the test.
// howToInstall completes the message, as in "apt-get install curl".
func Need(t testing.TB, program, howToInstall string) (path string) {
	t.Helper()
	Long(t, program)
	path, err := exec.LookPath(program)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		Skip(t, "this test needs %s on PATH: %s", program, howToInstall)
	}
	return path
}

// NeedFence skips the test unless this system lets an ordinary process make the namespaces and mounts
// that the fence is built from. It does not ask the fence, so a fault in the fence still fails its tests.
func NeedFence(t testing.TB) {
	t.Helper()
	Long(t, "namespaces")
	if err := tryNamespaces(); err != nil {
		Skip(t, "this test needs Linux 5.12 or later with user namespaces; "+
			"\"What it needs\" in docs/fence.md says how to get them: %v", err)
	}
}
