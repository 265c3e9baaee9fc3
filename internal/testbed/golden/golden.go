// Package golden compares what users would read with a file in testdata.
// It is apart from testbed so that only tests get its -update flag.
package golden

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// packageDir is read at start-up because tests go on to change the working directory.
var packageDir, _ = os.Getwd()

// Check demands that testdata/NAME.golden holds the text. With -update it writes the file first.
func Check(t testing.TB, name, got string) {
	t.Helper()
	file := filepath.Join(packageDir, "testdata", filepath.FromSlash(name)+".golden")
	if *update {
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(got), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(file)
	if err != nil {
		t.Fatalf("%v; -update writes it", err)
	}
	if diff := cmp.Diff(strings.ReplaceAll(string(want), "\r\n", "\n"), got); diff != "" {
		t.Errorf("%s differs (-want +got); rewrite it with -update if that is meant:\n%s", file, diff)
	}
}
