package launch

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestLinkWithoutSymlinks(t *testing.T) {
	target := t.TempDir()
	file := filepath.Join(target, "sub", "program")
	if err := errors.Join(os.Mkdir(filepath.Dir(file), 0o700), os.WriteFile(file, []byte("text"), 0o700)); err != nil {
		t.Fatal(err)
	}
	original, _ := os.Stat(file)
	otherVolume := func(string, string) error { return errors.New("not the same device") }
	for wantSame, hardLink := range map[bool]func(string, string) error{true: os.Link, false: otherVolume} {
		name := filepath.Join(t.TempDir(), "link")
		if err := linkFiles(target, name, hardLink); err != nil {
			t.Fatal(err)
		}
		linked := filepath.Join(name, "sub", "program")
		text, _ := os.ReadFile(linked)
		info, err := os.Lstat(linked)
		if err != nil || string(text) != "text" || info.Mode() != original.Mode() || os.SameFile(info, original) != wantSame {
			t.Errorf("hard links %t: %q, %v, %v", wantSame, text, info, err)
		}
		if err := linkFiles(file, linked, hardLink); !errors.Is(err, os.ErrExist) {
			t.Errorf("hard links %t: linking over a file gave %v", wantSame, err)
		}
	}
}
