package commit

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func snapshot(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		text, err := os.ReadFile(path)
		files[path] = fmt.Sprintf("%v %v %q", info.ModTime(), info.Mode(), text)
		return err
	}))
	return files
}

func TestUsersRepositoryIsUntouched(t *testing.T) {
	f := newSerialFixture(t)
	f.play("root=good, tag v1.0.0, a, b=bad, tag v1.1.0, remote add origin https://me:secret@example.com/acme/sample.git")
	gitDir := filepath.Join(f.Dir, ".git")
	hooks := filepath.Join(gitDir, "hooks")
	must(t, os.MkdirAll(hooks, 0o755))
	for _, hook := range []string{"post-checkout", "reference-transaction"} {
		must(t, os.WriteFile(filepath.Join(hooks, hook), fmt.Appendf(nil, "#!/bin/sh\ntouch '%s/hook-ran'\n", f.Dir), 0o755))
	}
	must(t, os.WriteFile(filepath.Join(f.Dir, "verdict"), []byte("not committed"), 0o644))
	must(t, os.WriteFile(filepath.Join(f.Dir, "untracked"), nil, 0o644))
	config := filepath.Join(t.TempDir(), "gitconfig")
	must(t, os.WriteFile(config, fmt.Appendf(nil, "[core]\nhooksPath = %q\n[clone]\ndefaultRemoteName = upstream\n", hooks), 0o644))
	for name, value := range map[string]string{
		"GIT_DIR": gitDir, "GIT_WORK_TREE": f.Dir, "GIT_INDEX_FILE": filepath.Join(gitDir, "index"),
		"GIT_TEMPLATE_DIR": gitDir, "GIT_CONFIG_GLOBAL": config,
	} {
		t.Setenv(name, value)
	}
	f.opts.BuildCommand = `test -z "$(git remote)$GIT_DIR" && chmod -R u+w .git/objects && ` + copyBuild

	before := snapshot(t, f.Dir)
	got := f.regression(readVerdict)
	got.expect(t, "b", "")
	if diff := cmp.Diff(before, snapshot(t, f.Dir)); diff != "" {
		t.Errorf("the repository changed:\n%s", diff)
	}
	if want := "https://example.com/acme/sample/commit/" + f.Run("rev-parse", "HEAD"); got.found == nil || got.found.URL != want {
		t.Errorf("got %+v, want the URL %s", got.found, want)
	}
}

func TestCloneFromAServer(t *testing.T) {
	// The developer's credential helper must not be asked, or store anything.
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_ASKPASS", "")
	f := newSerialFixture(t)
	f.play("root=bad, tag v1.0.0, switch -c trunk, a=good, update-server-info --force")
	files := http.StripPrefix("/acme/sample.git", http.FileServer(http.Dir(filepath.Join(f.Dir, ".git"))))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if _, password, _ := req.BasicAuth(); password != "secret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		files.ServeHTTP(w, req)
	}))
	defer server.Close()
	as := func(user string) string {
		return strings.Replace(server.URL, "://", "://"+user+"@", 1) + "/acme/sample.git"
	}
	var progress strings.Builder
	f.opts.Progress = func(line string) { progress.WriteString(line) }

	f.opts.Source = as("me:secret")
	r := f.open()
	got := answerOf(r.Unreleased(t.Context(), "1.0.0", readVerdict))
	got.expect(t, "a", "")
	if r.WebURL() != server.URL+"/acme/sample" || got.found == nil || got.found.Branch != "trunk" {
		t.Errorf("got %s and %+v", r.WebURL(), got.found)
	}
	for _, user := range []string{"me:wrong-secret", "secret-token", "me:un/escaped%secret"} {
		f.opts.Source = as(user)
		if _, err := Open(t.Context(), f.opts); err == nil || strings.Contains(err.Error()+progress.String(), "secret") {
			t.Errorf("%s: error %v, progress %q", user, err, progress.String())
		}
	}
}

func TestBadSource(t *testing.T) {
	f := newFixture(t)
	mark := filepath.Join(t.TempDir(), "mark")
	for source, want := range map[string]string{
		"":                             "neither a directory nor a URL",
		filepath.Join(f.Dir, "absent"): "neither a directory nor a URL",
		"--upload-pack=touch " + mark:  "neither a directory nor a URL",
		"ext::touch " + mark:           "neither a directory nor a URL",
		t.TempDir():                    "cannot clone",
	} {
		f.opts.Source = source
		if _, err := Open(t.Context(), f.opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", source, err, want)
		}
	}
	if left := snapshot(t, f.opts.Scratch); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	if _, err := os.Stat(mark); err == nil {
		t.Error("a source was run as a command")
	}
}

func TestWebURL(t *testing.T) {
	for source, want := range map[string]string{
		"https://github.com/acme/p.git":           "https://github.com/acme/p",
		"https://me:pw@git.example:8443/a/p/?x=y": "https://git.example:8443/a/p",
		"git@github.com:acme/p.git":               "https://github.com/acme/p",
		"ssh://git@git.example:2222/group/a/p":    "https://git.example/group/a/p",
		"https://me:12/pw@git.example/p":          "",
		"work:acme/p":                             "",
		"file:///srv/p.git":                       "",
		"/srv/p.git":                              "",
		`C:\src\p`:                                "",
		"":                                        "",
	} {
		if got := webURL(source); got != want {
			t.Errorf("webURL(%q) = %q, want %q", source, got, want)
		}
	}
}
