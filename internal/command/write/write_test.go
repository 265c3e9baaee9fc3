package write

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

func ver(text string) *version.Version { return version.Must(version.NewVersion(text)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAdmitting(t *testing.T) {
	for _, test := range []struct{ written, version, want string }{
		{"1.6.0", "1.9.0", "1.9.0"},
		{" =  1.6.0 ", "1.9.0", " =  1.9.0 "},
		{"~> 1.2", "1.9.0", "~> 1.2"},
		{"~> 2.2", "2.0.1", "~> 2.0"},
		{"~>1.6.0", "1.9.0", "~>1.9.0"},
		{"~> 1", "2.1.0", "~> 2.1"},
		{">= 2.2,< 3", "2.0.0", ">= 2.0.0,< 3"},
		{"> 2.0.0, != 2.1.0", "2.0.0", ">= 2.0.0, != 2.1.0"},
		{">= 1.0, < 1.8", "1.9.0", ">= 1.0, <= 1.9.0"},
		{">= 1.0", "2.0.0-beta1", "2.0.0-beta1"},
		{"", "1.9.0", ""},
		{">= 1.0, != 1.9.0", "1.9.0", ""},
	} {
		got, err := forProviders.admitting(test.written, ver(test.version))
		if got != test.want || (err != nil) != strings.Contains(test.written, "!= "+test.version) {
			t.Errorf("%q for %s: got %q and %v, want %q", test.written, test.version, got, err, test.want)
		}
	}
}

func TestGains(t *testing.T) {
	offered := []*version.Version{ver("1.2.0"), ver("1.3.0"), ver("1.4.0"), ver("1.5.0"), ver("2.0.0")}
	fixed := &report.Report{LastGood: new("1.2.0"), Introduced: new("1.3.0"), LastBad: new("1.4.0"), Fixed: new("1.5.0")}
	single := &report.Report{LastGood: new("1.2.0"), Introduced: new("1.3.0"), LastBad: new("1.3.0"), Fixed: new("1.4.0")}
	lasting := &report.Report{LastGood: new("1.3.0"), Introduced: new("1.4.0"), LastBad: new("2.0.0")}
	for _, test := range []struct {
		limits, version string
		finding         *report.Report
		want            string
	}{
		{"~> 1.2", "1.5.0", fixed, "~> 1.2, >= 1.5.0"},
		{">= 1.2", "1.5.0", fixed, ">= 1.2, >= 1.5.0, <= 1.5.0"},
		{"~> 1.5", "1.5.0", fixed, "~> 1.5"},
		{"1.5.0", "1.5.0", fixed, "1.5.0"},
		{"~> 1.2", "1.2.0", fixed, "~> 1.2, < 1.3.0"},
		{"~> 1.2", "1.5.0", single, "~> 1.2, != 1.3.0"},
		{"", "1.3.0", lasting, "< 1.4.0"},
		{"~> 1.2", "1.4.0", &report.Report{}, "~> 1.2, <= 1.4.0"},
	} {
		f := &file{path: "versions.tf", text: test.limits}
		at := slot{span: span{f, 0, len(f.text)}, written: f.text}
		// A root that shares the constraint, and has no finding, adds nothing to it.
		alone := demand{version: ver(test.version), rule: forProviders, slots: []slot{at}}
		clean := alone
		must(t, alone.narrow([]*report.Report{test.finding}, offered))
		must(t, clean.narrow(nil, offered))
		for _, demands := range [][]demand{{alone}, {clean, alone}} {
			met, err := meet(demands)
			if got := met[at.id()].constraint; err != nil || got != test.want {
				t.Errorf("%q at %s for %d: got %q and %v, want %q", test.limits, test.version, len(demands), got, err, test.want)
			}
		}
	}
}

func TestASharedConstraintServesAllOrNone(t *testing.T) {
	f := &file{path: "versions.tf", text: "~> 1.2"}
	at := []slot{{span: span{f, 0, len(f.text)}, written: f.text}}
	first := demand{name: "a", version: ver("1.9.0"), rule: forProviders, slots: at, gains: []string{">= 1.8.0"}}
	second := demand{name: "b", version: ver("1.8.0"), rule: forProviders, slots: at, gains: []string{">= 1.8.0", "!= 1.8.1"}}
	met, err := meet([]demand{first, second})
	if edits := met.edits(); err != nil || len(edits) != 1 || edits[0].with != "~> 1.2, >= 1.8.0, != 1.8.1" {
		t.Errorf("got %+v and %v", edits, err)
	}
	second.version = ver("1.2.0")
	if _, err := meet([]demand{first, second}); err == nil {
		t.Error("one of them is shut out, and no error says so")
	}
}

func TestRangesStayBesideAChosenPrerelease(t *testing.T) {
	chosen := demand{version: ver("2.0.0-beta1"), rule: forProviders}
	for _, text := range []string{">= 1.0", "", "2.0.0-beta1"} {
		f := &file{path: "in " + text, text: text}
		chosen.slots = append(chosen.slots, slot{span: span{f, 0, len(text)}, written: text})
	}
	if met, err := meet([]demand{chosen}); err != nil || len(met.edits()) > 0 {
		t.Errorf("got %+v and %v", met.edits(), err)
	}
}

// changing opens a file with some bytes, and changes a word in it.
func changing(t *testing.T, name, raw, word, with string) change {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(raw), 0o600))
	f, err := (&Draft{files: files{}}).open(path)
	must(t, err)
	found := span{f, 0, len(f.text)}.words(word)
	if len(found) != 1 {
		t.Fatalf("%s is there %d times", word, len(found))
	}
	return change{f, []edit{{found[0], with}}}
}

func TestEncodingsStay(t *testing.T) {
	for raw, want := range map[string]string{
		"\xef\xbb\xbf1.6\r\n":         "\xef\xbb\xbf1.10\r\n",
		"\xff\xfe1\x00.\x006\x00":     "\xff\xfe1\x00.\x001\x000\x00",
		"v1.6 # caf\xe9, not 11.6\n":  "v1.10 # caf\xe9, not 11.6\n",
		"a/1.6/b 1.6.1 x:1.6@y =1.6&": "a/1.6/b 1.6.1 x:1.6@y =1.10&",
	} {
		if got, err := changing(t, ".terraform-version", raw, "1.6", "1.10").content(); string(got) != want {
			t.Errorf("%q became %q, %v", raw, got, err)
		}
	}
}

func TestDiffShowsNoSecret(t *testing.T) {
	mask := func(text string) string { return maskAll(nil, text) }
	for raw, want := range map[string]string{
		"a = \"hunter2\"\ns = \"https://me:hunter2@h/m?sshkey=hunter2&ref=v1.0.0\"\nb = \"hunter2\"\n": "@@ -2,1 +2,1 @@\n" +
			"-s = \"https://[redacted]@h/m?sshkey=[redacted]&ref=v1.0.0\"\n+s = \"https://[redacted]@h/m?sshkey=[redacted]&ref=v2.0.0\"\n",
		strings.Repeat("hunter2 ", 50) + `"1.0.0"`: "@@ -1,1 +1,1 @@\n-…1.0.0…\n+…2.0.0…\n",
	} {
		if got := changing(t, "f", raw, "1.0.0", "2.0.0").diff("f", mask); got != "--- a/f\n+++ b/f\n"+want {
			t.Errorf("got\n%s", got)
		}
	}
}

// A fullFile takes a part of its first write, and then fails.
type fullFile struct {
	*os.File
	failed bool
}

func (f *fullFile) WriteAt(data []byte, offset int64) (int, error) {
	if f.failed {
		return f.File.WriteAt(data, offset)
	}
	f.failed = true
	n, _ := f.File.WriteAt(data[:len(data)-1], offset)
	return n, errors.New("no space left on device")
}

func TestAFailedWritePutsEveryFileBack(t *testing.T) {
	var targets []target
	for _, after := range []string{"short", "longer than it was", "longer than it was"} {
		f, err := openUnchanged(changing(t, "f", "as it was", "it", "it").file)
		must(t, err)
		defer func() { must(t, f.Close()) }()
		targets = append(targets, target{f, []byte("as it was"), []byte(after)})
	}
	targets[2].writable = &fullFile{File: targets[2].writable.(*os.File)}
	if overwriteAll(targets) == nil {
		t.Error("got no error")
	}
	for _, written := range targets {
		if now, _ := os.ReadFile(written.Name()); string(now) != "as it was" {
			t.Errorf("one is left as %q", now)
		}
	}
}

func TestWatchSeesEveryChangeToAnInput(t *testing.T) {
	for name, matters := range map[string]bool{
		"main.tf": true, "override.tf": true, "a.auto.tfvars": true, ".terraform.lock.hcl": true, "notes.md": false,
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte("#"), 0o600))
		w := watchOf([]string{dir}, time.Now().Add(time.Hour)) // so that no time stamp tells
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("# saved"), 0o600))
		if err := w.check(nil); (err != nil) != matters {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOnlyOwnFiles(t *testing.T) {
	top := t.TempDir()
	for _, dir := range []string{"repo/.git", "repo/vendored/.git"} {
		must(t, os.MkdirAll(filepath.Join(top, dir), 0o700))
	}
	root := &Root{dir: filepath.Join(top, "repo", "prod")}
	for path, isOwn := range map[string]bool{
		"repo/prod/main.tf": true, "repo/modules/a/main.tf": true, "elsewhere/main.tf": false, "repo/vendored/main.tf": false,
		"repo/prod/.terraform/modules/a/main.tf": false, "repo/other/.terragrunt-cache/x/main.tf": false,
	} {
		if err := root.checkOwn(filepath.Join(top, path)); (err == nil) != isOwn {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
