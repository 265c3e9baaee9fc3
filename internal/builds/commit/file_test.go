package commit

import (
	"errors"
	"io/fs"
	"testing"
)

func TestFileIsReadFromTheSourcesBranch(t *testing.T) {
	f := newFixture(t)
	f.play("a=first, tag v1.0.0, b=second, update-ref refs/remotes/origin/release/1.x HEAD, c=third")
	repo := f.open()
	_, err := repo.git(t.Context(), "checkout", "--quiet", "--force", "--detach", "v1.0.0")
	must(t, err)
	for ref, want := range map[string]string{"HEAD": "third", "v1.0.0": "first", "release/1.x": "second"} {
		if got, err := repo.File(t.Context(), ref, "verdict"); err != nil || string(got) != want {
			t.Errorf("%s: got %q and %v, want %s", ref, got, err, want)
		}
	}
	for ref, name := range map[string]string{"HEAD": "missing", "missing": "verdict"} {
		if _, err := repo.File(t.Context(), ref, name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s at %s gave %v", name, ref, err)
		}
	}
}
