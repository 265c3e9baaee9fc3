package testbed

import (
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
	for noSkip, want := range map[string]string{
		"":  "skipped: " + why,
		"1": "failed: " + why + " (TFBISECT_TEST_NO_SKIP forbids skipping it)",
	} {
		t.Setenv(noSkipVar, noSkip)
		test := &ending{TB: t}
		done := make(chan struct{})
		go func() {
			defer close(done)
			Need(test, "absent", "get it")
		}()
		<-done
		if test.how != want {
			t.Errorf("got %q, want %q", test.how, want)
		}
	}
}

func TestNeedFindsAProgram(t *testing.T) {
	if path := Need(t, "go", "https://go.dev/dl"); !filepath.IsAbs(path) || filepath.Base(path) != executable("go") {
		t.Errorf("got %q", path)
	}
}
