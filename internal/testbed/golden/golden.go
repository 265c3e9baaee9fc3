// Package golden compares what users would read with a file in testdata.
// It is apart from testbed so that only tests get its -update flag.
package golden

import (
	"errors"
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// packageDir is read at start-up because tests go on to change the working directory.
var packageDir, _ = os.Getwd()

// Check demands that testdata/NAME.golden holds the text. With -update it writes the file instead.
func Check(t testing.TB, name, got string) {
	t.Helper()
	if *update {
		write(t, name, got)
	}
	compare(t, name+".golden", read(t, name), got)
}

var entriesMu sync.Mutex

// heading begins an entry.
const heading = "\n== "

// CheckEntry is Check for one entry of a file that several tests share, which may run in parallel or not at all.
func CheckEntry(t testing.TB, name, key, got string) {
	t.Helper()
	entriesMu.Lock()
	defer entriesMu.Unlock()
	entries := map[string]string{}
	for _, entry := range strings.Split(read(t, name), heading)[1:] {
		key, text, _ := strings.Cut(entry, "\n")
		entries[key] = text
	}
	if *update {
		entries[key] = got
		var all strings.Builder
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			all.WriteString(heading + key + "\n" + entries[key])
		}
		write(t, name, all.String())
	}
	compare(t, key+" in "+name+".golden", entries[key], got)
}

func pathOf(name string) string { return filepath.Join(packageDir, "testdata", name+".golden") }

// read returns "" if there is no such file.
func read(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(pathOf(name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func write(t testing.TB, name, text string) {
	t.Helper()
	path := pathOf(name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func compare(t testing.TB, what, want, got string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s differs (-want +got); rewrite it with -update if that is meant:\n%s", what, diff)
	}
}
