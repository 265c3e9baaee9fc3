package testbed

import (
	"errors"
	"flag"
	"testing"
)

// errShort fails a test that uses an outside program under -short without having asked for it.
var errShort = errors.New("under -short no outside program runs: " +
	"begin the test with testbed.NeedTerraform, NeedProvider or NeedGit, which leave it out")

// short is testing.Short for code that the demo and the benchmark run too, where that would panic.
func short() bool {
	f := flag.Lookup("test.short")
	return f != nil && f.Value.String() == "true"
}

// Long leaves a test out under -short, which noSkipVar allows. Every Need function calls it.
// what completes "it needs", as in "a shell".
func Long(t testing.TB, what string) {
	t.Helper()
	if short() {
		t.Skip("-short leaves this test out, as it needs " + what) //nolint:forbidigo // the user asked for it
	}
}

// NeedTerraform returns the CLI to test with. Without one the test fails, as most of the suite would be skipped.
func NeedTerraform(t testing.TB) (path string) {
	t.Helper()
	Long(t, "Terraform")
	path, err := Terraform()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// NeedProvider returns the sample provider's binary, and lets the test call Mirror.
func NeedProvider(t testing.TB) (path string) {
	t.Helper()
	Long(t, "a build of the sample provider")
	path, err := Provider()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// NeedGit lets a test run git, and call NewGit and History.
func NeedGit(t testing.TB) {
	t.Helper()
	Need(t, "git", "install git 2.28 or later")
}

// NeedShell lets a test run shell scripts.
func NeedShell(t testing.TB) {
	t.Helper()
	Need(t, "sh", "on Windows, it comes with Git")
}
