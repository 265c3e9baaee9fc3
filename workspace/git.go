package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/mention"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

const (
	gitDirName = ".git"
	gitNote    = "The configuration seems to use Git. The runs had a .git directory with only the names and IDs of " +
		"branches and tags: `git rev-parse` works, but history, remotes and `git status` do not."
)

// A repository is a Git work tree of the user's. A linked work tree has its own HEAD, and shares the rest.
type repository struct{ top, own, shared string }

// findRepository looks upwards from dir, as Git does.
func findRepository(dir string) (repository, bool) {
	for ; ; dir = filepath.Dir(dir) {
		own := filepath.Join(dir, gitDirName)
		if target, ok := strings.CutPrefix(firstLine(own), "gitdir: "); ok {
			own = disk.Resolve(dir, target)
		}
		if disk.Exists(filepath.Join(own, "HEAD")) {
			return repository{dir, own, disk.Resolve(own, firstLine(filepath.Join(own, "commondir")))}, true
		}
		if dir == filepath.Dir(dir) {
			return repository{}, false
		}
	}
}

// firstLine is empty if path is no readable file.
func firstLine(path string) string {
	text, _ := os.ReadFile(path)
	line, _, _ := strings.Cut(string(text), "\n")
	return strings.TrimSpace(line)
}

var sha256Format = lazyregexp.New(`(?im)^\s*objectformat\s*=\s*sha256`)

// gitConfig takes nothing from the user's file but the kind of hash: remotes and headers can hold credentials.
func gitConfig(users []byte) []byte {
	if sha256Format.Match(users) {
		return []byte("[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n")
	}
	return []byte("[core]\n\trepositoryformatversion = 0\n")
}

// writeRefs makes dir a repository that has r's references and nothing else. It does not borrow r's objects, since
// Git updates the times of borrowed files, and nothing in it leads back to r.
func (r repository) writeRefs(dir string) error {
	config, _ := os.ReadFile(filepath.Join(r.shared, "config"))
	return errors.Join(
		disk.WritePrivate(filepath.Join(dir, "config"), gitConfig(config)),
		os.MkdirAll(filepath.Join(dir, "objects"), 0o700),
		os.MkdirAll(filepath.Join(dir, "refs"), 0o700),
		copyPlain(r.own, dir, "HEAD"),
		copyPlain(r.own, dir, "ORIG_HEAD"),
		copyPlain(r.shared, dir, "packed-refs"),
		copyPlain(r.shared, dir, "refs"),
	)
}

// copyPlain copies the regular files at or below name from one directory to another, as far as they can be read.
func copyPlain(from, to, name string) error {
	return fs.WalkDir(os.DirFS(from), name, func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return nil
		}
		text, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return nil
		}
		return disk.WritePrivate(filepath.Join(to, name), text)
	})
}

// addRepositories stands a .git directory in for that of each of the user's own modules, and returns those directories.
func (t *tree) addRepositories(modules []*module) ([]string, error) {
	var made []string
	for _, m := range modules {
		r, ok := findRepository(m.dir)
		dir := filepath.Join(t.place(r.top), gitDirName)
		if !ok || slices.Contains(made, dir) {
			continue
		}
		if err := r.writeRefs(dir); err != nil {
			return nil, err
		}
		made = append(made, dir)
	}
	return made, nil
}

// inGitDir reports whether path is a .git file or directory, or lies in one.
func inGitDir(path string) bool {
	return slices.Contains(strings.Split(filepath.ToSlash(path), "/"), gitDirName)
}

func mayUseGit(r *mention.Reach) bool {
	return r.SpellsOut(gitDirName) || r.Programs && (r.SpellsOut("git") || r.SpellsOut("git.exe"))
}
