//go:build unix

package lab

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAPlainFileIsKeptAsAState(t *testing.T) {
	top, outside := t.TempDir(), t.TempDir()
	if err := errors.Join(
		os.WriteFile(filepath.Join(top, "plain"), []byte("ours"), 0o600),
		os.WriteFile(filepath.Join(top, "large"), []byte("too large"), 0o600),
		os.WriteFile(filepath.Join(outside, "file"), []byte("not"), 0o600),
		os.Symlink(filepath.Join(outside, "file"), filepath.Join(top, "link")),
		os.Symlink(outside, filepath.Join(top, "directory")),
	); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"plain": "ours", "large": "", "link": "", "directory/file": ""} {
		got, err := readPlainFile(top, filepath.Join(top, name), 4)
		if string(got) != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, want)
		}
	}
}
