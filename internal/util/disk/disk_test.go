package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestWithin(t *testing.T) {
	for _, c := range []struct {
		dir, path string
		want      bool
	}{
		{"/a", "/a", true}, {"/a", "/a/b/c", true}, {"/", "/a", true},
		{"/a", "/ab", false}, {"/a/b", "/a", false},
	} {
		if got := Within(filepath.FromSlash(c.dir), filepath.FromSlash(c.path)); got != c.want {
			t.Errorf("Within(%q, %q) = %t", c.dir, c.path, got)
		}
	}
}

func TestResolve(t *testing.T) {
	dir, other := t.TempDir(), t.TempDir()
	for name, want := range map[string]string{"a/../b": filepath.Join(dir, "b"), "": dir, other + "/.": other} {
		if got := Resolve(dir, name); got != want {
			t.Errorf("Resolve(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestCopyFileReplacesNothing(t *testing.T) {
	from, to := filepath.Join(t.TempDir(), "from"), filepath.Join(t.TempDir(), "to")
	if err := errors.Join(os.WriteFile(from, []byte("first"), 0o600), CopyFile(from, to, 0o600)); err != nil {
		t.Fatal(err)
	}
	err := errors.Join(os.WriteFile(from, []byte("second"), 0o600), CopyFile(from, to, 0o600))
	if got, _ := os.ReadFile(to); !errors.Is(err, fs.ErrExist) || string(got) != "first" {
		t.Errorf("a second copy gave %v, and left %q", err, got)
	}
}

func TestRemoveAllGetsPastAReadOnlyDirectory(t *testing.T) {
	top := filepath.Join(t.TempDir(), "top")
	file := filepath.Join(top, "file")
	if err := errors.Join(os.Mkdir(top, 0o700), os.WriteFile(file, nil, 0o600), os.Chmod(top, 0o500)); err != nil {
		t.Fatal(err)
	}
	if !IsDir(top) || IsDir(file) || !Exists(file) {
		t.Fatal("IsDir or Exists misjudges the directory or its file")
	}
	if err := RemoveAll(top); err != nil || Exists(top) {
		t.Errorf("the directory is left: %v", err)
	}
}
