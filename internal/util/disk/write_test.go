package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNothingIsWrittenThroughALink(t *testing.T) {
	dir := t.TempDir()
	target := filepath.Join(dir, "new", "target")
	link := filepath.Join(dir, "link")
	if err := errors.Join(WritePrivate(target, []byte("theirs")), os.Link(target, link)); err != nil {
		t.Fatal(err)
	}
	if err := Create(link, 0o600, strings.NewReader("ours")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("Create: got %v", err)
	}
	if err := WritePrivate(link, []byte("ours")); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{target: "theirs", link: "ours"} {
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("%s has %q", path, got)
		}
	}
}
