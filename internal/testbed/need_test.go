package testbed

import (
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"runtime"
	"testing"
)

// An ending records how a helper ended a test.
type ending struct {
	testing.TB
	how string
}

func (e *ending) Skip(args ...any) {
	e.how = "skipped: " + fmt.Sprint(args...)
	runtime.Goexit()
}

func (e *ending) Fatalf(format string, args ...any) {
	e.how = "failed: " + fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestMissingProgramSkipsUnlessThatIsForbidden(t *testing.T) {
	const why = "this test needs absent on PATH: get it"
	t.Setenv("PATH", t.TempDir())
	for _, c := range []struct{ short, noSkip, want string }{
		{"false", "", "skipped: " + why},
		{"false", "1", "failed: " + why + " (TFBISECT_TEST_NO_SKIP forbids skipping it)"},
		{"true", "1", "skipped: -short leaves this test out, as it needs absent"},
	} {
		setShort(t, c.short)
		t.Setenv(noSkipVar, c.noSkip)
		test := &ending{TB: t}
		done := make(chan struct{})
		go func() {
			defer close(done)
			Need(test, "absent", "get it")
		}()
		<-done
		if test.how != c.want {
			t.Errorf("got %q, want %q", test.how, c.want)
		}
	}
}

func setShort(t *testing.T, value string) {
	t.Helper()
	before := flag.Lookup("test.short").Value.String()
	t.Cleanup(func() { _ = flag.Set("test.short", before) })
	if err := flag.Set("test.short", value); err != nil {
		t.Fatal(err)
	}
}

func TestShortRefusesProgramsThatWereNotAskedFor(t *testing.T) {
	setShort(t, "true")
	_, terraformErr := Terraform()
	for _, err := range []error{terraformErr, Mirror(t.TempDir(), "sample"), NewGit(t.TempDir()).Err} {
		if !errors.Is(err, errShort) {
			t.Errorf("got %v", err)
		}
	}
}

func TestNeedFindsAProgram(t *testing.T) {
	if path := Need(t, "go", "https://go.dev/dl"); !filepath.IsAbs(path) || filepath.Base(path) != executable("go") {
		t.Errorf("got %q", path)
	}
}
