package cache

import (
	"os"
	"testing"
	"time"
)

func TestUnfinishedDownloadsArePruned(t *testing.T) {
	c := must(Open(t.TempDir(), 2500))
	leave := func(version string, age time.Duration) string {
		path, then := c.PartialFile(key(version)), time.Now().Add(-age)
		check(os.WriteFile(path, make([]byte, 1000), 0o600))
		check(os.Chtimes(path, then, then))
		return path
	}
	stale := leave("0", partialMaxAge+time.Hour)
	add(c, "8").Release()
	if exists(stale) {
		t.Error("an old download outlasted a new build")
	}

	newest, second, third := leave("1", 0), leave("2", time.Hour), leave("3", 2*time.Hour)
	must(c.Prune())
	if !exists(newest) || !exists(second) || exists(third) {
		t.Error("the limit must take the oldest download, and no other")
	}

	check(c.SaveList(key(""), []byte("list")))
	must(c.Build(t.Context(), key("1"), func(dir string) error {
		must(must(Open(c.Dir(), 0)).Clear())
		if _, err := c.LastList(key("")); !exists(newest) || exists(second) || err == nil {
			t.Error("clearing must take all but the download that is under way")
		}
		return kilobyte(dir)
	})).Release()
}
