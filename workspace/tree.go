package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// tree copies files of the user's to the same absolute paths below top, so that
// every relative path between them holds. It measures all before it copies any.
// Paths given to it must have their links resolved.
type tree struct {
	top       string
	root      string // the user's root module
	bounds    bounds
	exclude   []string
	omit      map[string]bool // left out unless a string names them
	copyLinks bool            // a link becomes a copy of its target

	seen    map[string]bool
	pending map[string]fs.FileInfo
	links   map[string]string // still to make: from the link to its final target
	origin  map[string]string // from a copied directory back to the user's
	files   int
	bytes   int64

	regular []string // the files that have been added
	whole   []string // directories that a string or a link names
	held    []string // bulky files and directories that nothing is known to read
	left    []string // left out, though a run might miss them
	loops   []string // links that could not become copies
}

func newTree(top string) *tree {
	return &tree{
		top: top, omit: map[string]bool{}, seen: map[string]bool{}, pending: map[string]fs.FileInfo{},
		links: map[string]string{}, origin: map[string]string{},
	}
}

// place is where the copy of path belongs.
func (t *tree) place(path string) string { return placeBelow(t.top, path) }

func placeBelow(top, path string) string {
	if disk.Within(top, path) {
		return path
	}
	volume := filepath.VolumeName(path)
	return filepath.Join(top, strings.NewReplacer(":", "", "?", "").Replace(volume), path[len(volume):])
}

func (t *tree) excluded(path string) bool {
	return inGitDir(path) && !inGitDir(t.root) || withinAny(t.exclude, path) || !t.bounds.hold(path)
}

func skipped(name string) bool {
	return slices.Contains([]string{gitDirName, dataDirName, ".terragrunt-cache", "node_modules"}, name) ||
		strings.Contains(name, ".tfstate") &&
			(strings.HasSuffix(name, ".backup") || strings.HasSuffix(name, ".lock.info"))
}

// addEmptyDir has a directory made without its content.
func (t *tree) addEmptyDir(path string) {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		t.pending[path] = info
	}
}

// add includes a file, or a directory with all that is in it or linked from it.
func (t *tree) add(path string) error {
	if disk.Within(t.top, path) {
		return nil
	}
	if err := t.walk(path); err != nil {
		return fmt.Errorf("cannot copy %s, which the configuration uses: %w", path, err)
	}
	return nil
}

func (t *tree) walk(path string) error {
	if t.seen[path] || !t.bounds.hold(path) {
		return nil
	}
	t.seen[path] = true
	info, err := os.Lstat(path)
	if err != nil {
		t.left = append(t.left, path)
		return nil
	}
	if err := t.count(info); err != nil {
		return err
	}
	switch {
	case info.Mode().IsRegular():
		t.pending[path] = info
		t.regular = append(t.regular, path)
	case isLink(info.Mode()) && !info.IsDir():
		if target, err := realPath(path); err == nil && target != path && !t.excluded(target) {
			t.links[path] = target
			t.whole = append(t.whole, target)
			return t.walk(target)
		}
	case info.IsDir():
		t.pending[path] = info
		return t.walkEntries(path)
	}
	return nil
}

func (t *tree) walkEntries(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.left = append(t.left, dir)
	}
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		if e.Name() == "node_modules" {
			t.left = append(t.left, path)
		}
		if skipped(e.Name()) || t.omit[path] {
			continue
		}
		if err := t.walk(path); err != nil {
			return err
		}
	}
	return nil
}

// count adds an entry to the size of the copy, and fails once that is over a limit.
func (t *tree) count(info fs.FileInfo) error {
	t.files++
	if info.Mode().IsRegular() {
		t.bytes += info.Size()
	}
	return checkSize(t.files, t.bytes)
}

func checkSize(files int, bytes int64) error {
	const advice = "move large files that Terraform does not need out of it, " +
		"or narrow the ../ path or link that leads there"
	switch {
	case files > maxFiles:
		return fmt.Errorf("the copy would be over the limit of %d files; %s", maxFiles, advice)
	case bytes > maxTreeBytes:
		return fmt.Errorf("the copy would be over the limit of %d GB; %s", maxTreeBytes>>30, advice)
	}
	return nil
}

// flush copies what has been added since the last call.
func (t *tree) flush(ctx context.Context) error {
	for _, path := range sortedKeys(t.pending) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := t.copy(path, t.pending[path]); err != nil {
			return fmt.Errorf("cannot copy the configuration: %w", err)
		}
	}
	err := t.makeLinks()
	clear(t.pending)
	clear(t.links)
	return err
}

func (t *tree) copy(path string, info fs.FileInfo) error {
	to := t.place(path)
	if info.IsDir() {
		t.origin[to] = path
	} else if _, made := t.origin[filepath.Dir(to)]; !made {
		if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
			return err
		}
	}
	err := copyEntry(path, to, info)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == path &&
		(errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist)) {
		t.left = append(t.left, path) // Terraform could not read it either
		return nil
	}
	return err
}

// copyEntry copies a file, or makes a directory without its content. Both become writable.
func copyEntry(from, to string, info fs.FileInfo) error {
	if info.IsDir() {
		if err := os.MkdirAll(to, 0o700); err != nil {
			return err
		}
		return os.Chmod(to, info.Mode().Perm()|0o700)
	}
	return copyFile(from, to, info.Mode(), info.ModTime())
}
