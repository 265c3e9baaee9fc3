package cache

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func key(version string) Key { return Key{"example.com/acme/thing", version, "origin"} }

func kilobyte(dir string) error {
	return os.WriteFile(filepath.Join(dir, "bin"), make([]byte, 1000), 0o700)
}

func add(c *Cache, version string) *Entry {
	return must(c.Build(context.Background(), key(version), kilobyte))
}

func TestOpenRefusesWhatIsNotItsOwn(t *testing.T) {
	for _, tc := range []struct{ file, text, want string }{
		{"notes.txt", "mine", "did not put there"},
		{"work/notes.txt", "mine", "did not put there"},
		{formatFile, "2\n", "a newer tfbisect"},
		{formatFile, "", "damaged"},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, tc.file)
		check(os.MkdirAll(filepath.Dir(path), 0o700))
		check(os.WriteFile(path, []byte(tc.text), 0o600))
		if _, err := Open(dir, 0); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", tc.file, err, tc.want)
		}
		if !exists(path) || len(must(os.ReadDir(dir))) != 1 {
			t.Errorf("%s: the directory was changed", tc.file)
		}
	}
}

func TestSimultaneousCallersFillOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new cache é")
	var fills atomic.Int32
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			e := must(must(Open(dir, 0)).Build(t.Context(), key("1"), func(dir string) error {
				fills.Add(1)
				return kilobyte(dir)
			}))
			defer e.Release()
			if !exists(filepath.Join(e.Dir, "bin")) {
				t.Error("got an incomplete build")
			}
		})
	}
	all.Wait()
	if fills.Load() != 1 {
		t.Errorf("filled %d times", fills.Load())
	}
}

func TestFailedFillLeavesNothing(t *testing.T) {
	c := must(Open(t.TempDir(), 0))
	full := errors.New("disk full")
	_, err := c.Build(t.Context(), key("1"), func(dir string) error { return errors.Join(kilobyte(dir), full) })
	if !errors.Is(err, full) || c.Has(key("1")) || len(must(os.ReadDir(c.path(workDir)))) > 0 {
		t.Errorf("error %v, or something was left", err)
	}
}

func TestHostileKeysStayInsideAndApart(t *testing.T) {
	c := must(Open(t.TempDir(), 0))
	seen := map[string]bool{}
	for _, k := range []Key{
		{"../../x", "../../..", ""}, {"..", "", ""}, {"", "", ""}, {`a\..\b`, "/etc\x00", ""}, {"a", strings.Repeat("9", 999), ""},
		{"a", "1", "x"}, {"a", "1", "y"}, {"A", "1", "x"}, {"a", "1x", ""},
	} {
		e := must(c.Build(t.Context(), k, kilobyte))
		if filepath.Dir(filepath.Dir(e.Dir)) != c.path(buildsDir) || seen[strings.ToLower(e.Dir)] {
			t.Errorf("%q went to %s", k, e.Dir)
		}
		seen[strings.ToLower(e.Dir)] = true
		e.Release()
	}
}

func TestDamagedBuildIsRefilled(t *testing.T) {
	for name, damage := range map[string]func(string) error{
		"removed":   os.Remove,
		"truncated": func(p string) error { return os.Truncate(p, 10) },
		"altered": func(p string) error {
			return errors.Join(os.WriteFile(p, []byte(strings.Repeat("x", 1000)), 0o700), os.Chtimes(p, time.Time{}, time.Unix(1, 0)))
		},
	} {
		c := must(Open(t.TempDir(), 0))
		e := add(c, "1")
		e.Release()
		check(damage(filepath.Join(e.Dir, "bin")))
		add(c, "1").Release()
		if got, _ := os.ReadFile(filepath.Join(e.Dir, "bin")); string(got) != string(make([]byte, 1000)) {
			t.Errorf("%s: not refilled", name)
		}
	}
}

func TestRestoredBuildIsKept(t *testing.T) {
	c := must(Open(t.TempDir(), 0))
	e := add(c, "1")
	defer e.Release()
	check(os.Chtimes(filepath.Join(e.Dir, "bin"), time.Time{}, time.Unix(1, 0)))
	again, err := c.Build(t.Context(), key("1"), func(string) error { return errors.New("refilled") })
	if err != nil {
		t.Fatal(err)
	}
	again.Release()
}

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	c := must(Open(t.TempDir(), 4000))
	held := add(c, "held")
	defer held.Release()
	add(c, "reused").Release()
	add(c, "stale").Release()
	for i, v := range []string{"held", "reused", "stale"} {
		check(os.Chtimes(c.path(buildsDir, key(v).id(), manifestFile), time.Time{}, time.Unix(int64(i+1), 0)))
	}
	add(c, "reused").Release()
	add(c, "new").Release()
	for v, want := range map[string]bool{"held": true, "reused": true, "stale": false, "new": true} {
		if c.Has(key(v)) != want {
			t.Errorf("Has(%s) = %t", v, !want)
		}
	}
}

func TestClearSparesWhatIsInUseOrKept(t *testing.T) {
	c := must(Open(t.TempDir(), 0))
	held, work, done, live := add(c, "held"), must(c.NewWork()), must(c.NewRun()), must(c.NewRun())
	defer func() { held.Release(); live.Close(); check(work.Close()) }()
	add(c, "idle").Release()
	check(done.Write("logs/1.log", []byte("x")))
	done.Close()
	kept := filepath.Join(must(c.KeptDir()), "real.tfstate")
	check(os.WriteFile(kept, nil, 0o600))

	before := must(c.Usage())
	freed := must(must(Open(c.Dir(), 0)).Clear())
	u := must(c.Usage())
	if len(u.Builds) != 1 || u.Builds[0].Version != "held" || u.Runs != 1 || len(u.Kept) != 1 || u.Limit != defaultLimit {
		t.Errorf("after Clear: %+v", u)
	}
	if want := before.BuildsSize + before.RunsSize - u.BuildsSize; freed != want {
		t.Errorf("freed %d, want %d", freed, want)
	}
	if !exists(live.Dir) || !exists(work.Dir) || !exists(work.Tmp) {
		t.Error("a live run lost its files")
	}
}

func TestRuns(t *testing.T) {
	c := must(Open(t.TempDir(), 0))
	if _, err := c.Run(""); !errors.Is(err, ErrNoRun) {
		t.Errorf("empty cache: %v", err)
	}
	var ids []string
	for i := range keepRuns + 2 {
		r := must(c.NewRun())
		check(r.Write("a/b.txt", fmt.Append(nil, i)))
		r.Close()
		ids = append(ids, r.ID)
	}
	c.MakeRoomForRuns(1)
	must(c.Prune())
	if runs := must(c.Runs()); len(runs) != keepRuns+1 {
		t.Errorf("with room for one more, %d runs are left", len(runs))
	}
	c.MakeRoomForRuns(0)
	must(c.Prune())
	if runs := must(c.Runs()); len(runs) != keepRuns || runs[keepRuns-1].ID != ids[2] {
		t.Errorf("%d runs are left", len(runs))
	}
	newest := must(c.Run(""))
	if got := string(must(newest.Read("a/b.txt"))); got != "101" {
		t.Errorf("the newest is run %s", got)
	}
	if _, err := c.Run("../builds"); !errors.Is(err, ErrNoRun) || newest.Write("../x", nil) == nil {
		t.Error("a name led out of the run")
	}
	add(c, "1").Release()
	check(filepath.WalkDir(c.Dir(), func(path string, d fs.DirEntry, err error) error {
		if runtime.GOOS != "windows" && must(d.Info()).Mode().Perm()&0o077 != 0 {
			t.Errorf("others can read %s", path)
		}
		return err
	}))
}

func TestWorkIsShortAndRemovable(t *testing.T) {
	c, outside := must(Open(t.TempDir(), 0)), filepath.Join(t.TempDir(), strings.Repeat("long", 20))
	check(os.Mkdir(outside, 0o500))
	t.Setenv("TMPDIR", outside)
	w := must(c.NewWork())
	if runtime.GOOS != "windows" && len(w.Tmp) >= 40 {
		t.Errorf("Tmp is %s", w.Tmp)
	}
	check(os.MkdirAll(filepath.Join(w.Dir, "ro", "sub"), 0o700))
	check(os.Symlink(outside, filepath.Join(w.Dir, "ro", "link")))
	check(os.Chmod(filepath.Join(w.Dir, "ro"), 0o500))
	if err := errors.Join(w.Close(), w.Close()); err != nil || exists(w.Dir) || exists(w.Tmp) {
		t.Errorf("not removed: %v", err)
	}
	if must(os.Stat(outside)).Mode()&0o200 != 0 {
		t.Error("a linked directory was changed")
	}
}

// TestMain doubles as a process that is in the middle of a run and a download.
func TestMain(m *testing.M) {
	dir := os.Getenv("CACHE_TEST_VICTIM")
	if dir == "" {
		os.Exit(m.Run())
	}
	c := must(Open(dir, 0))
	w := must(c.NewWork())
	must(c.Build(context.Background(), key("1"), func(dir string) error {
		check(kilobyte(dir))
		fmt.Printf("%s\n%s\n%s\n", w.Dir, w.Tmp, dir)
		_, err := io.ReadAll(os.Stdin)
		return err
	}))
	check(w.Close())
}

func TestKilledRunIsSwept(t *testing.T) {
	dir := t.TempDir()
	victim := exec.Command(must(os.Executable()))
	victim.Env = append(os.Environ(), "CACHE_TEST_VICTIM="+dir)
	stdin, lines := must(victim.StdinPipe()), bufio.NewReader(must(victim.StdoutPipe()))
	defer func() { _ = stdin.Close() }()
	check(victim.Start())
	var paths []string
	for range 3 {
		paths = append(paths, strings.TrimSpace(must(lines.ReadString('\n'))))
	}
	expect := func(want bool) {
		t.Helper()
		must(Open(dir, 0))
		for _, path := range paths {
			if exists(path) != want {
				t.Errorf("exists(%s) = %t", path, !want)
			}
		}
	}
	expect(true)
	check(victim.Process.Kill())
	_ = victim.Wait()
	expect(false)
	c := must(Open(dir, 0))
	if c.Has(key("1")) {
		t.Error("a half-filled build counts")
	}
	add(c, "1").Release()
}
