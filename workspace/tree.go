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
)

// tree copies files of the user's to the same absolute paths below top, so that
// every relative path between them holds. It measures all before it copies any.
// Paths given to it must have their links resolved.
type tree struct {
	top     string
	exclude []string
	omit    map[string]bool // left out unless a string names them

	seen    map[string]bool
	pending map[string]fs.FileInfo
	links   map[string]string // still to make: from the link to its final target
	origin  map[string]string // from a copied folder back to the user's
	files   int
	bytes   int64
	left    []string // left out, though a run might miss them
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
	if within(top, path) {
		return path
	}
	volume := filepath.VolumeName(path)
	return filepath.Join(top, strings.NewReplacer(":", "", "?", "").Replace(volume), path[len(volume):])
}

func (t *tree) excluded(path string) bool {
	return slices.ContainsFunc(t.exclude, func(dir string) bool { return within(dir, path) })
}

func skipped(name string) bool {
	return slices.Contains([]string{".git", dataDirName, ".terragrunt-cache", "node_modules"}, name) ||
		strings.Contains(name, ".tfstate") && (strings.HasSuffix(name, ".backup") || strings.HasSuffix(name, ".lock.info"))
}

// note has a folder made without its content.
func (t *tree) note(path string) {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		t.pending[path] = info
	}
}

// add includes a file, or a folder with all that is in it or linked from it.
func (t *tree) add(path string) error {
	if within(t.top, path) {
		return nil
	}
	if err := t.walk(path); err != nil {
		return fmt.Errorf("cannot copy %s, which the configuration uses: %w", path, err)
	}
	return nil
}

func (t *tree) walk(path string) error {
	if t.seen[path] {
		return nil
	}
	t.seen[path] = true
	info, err := os.Lstat(path)
	if err != nil {
		t.left = append(t.left, path)
		return nil
	}
	if t.files++; info.Mode().IsRegular() {
		t.bytes += info.Size()
	}
	if err := checkSize(t.files, t.bytes); err != nil {
		return err
	}
	switch {
	case info.Mode().IsRegular():
		t.pending[path] = info
	case info.Mode()&fs.ModeSymlink != 0:
		if target, err := filepath.EvalSymlinks(path); err == nil && !t.excluded(target) {
			t.links[path] = target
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

func checkSize(files int, bytes int64) error {
	const advice = "move large files that Terraform does not need out of it, or narrow the ../ path or link that leads there"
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
	for link, target := range t.links {
		if err := makeLink(t.place(link), t.place(target)); err != nil {
			return fmt.Errorf("cannot copy the link %s: %w", link, err)
		}
	}
	clear(t.pending)
	clear(t.links)
	return nil
}

func (t *tree) copy(path string, info fs.FileInfo) error {
	to := t.place(path)
	if info.IsDir() {
		t.origin[to] = path
		if err := os.MkdirAll(to, 0o700); err != nil {
			return err
		}
		return os.Chmod(to, info.Mode().Perm()|0o700)
	}
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		t.left = append(t.left, path) // Terraform could not read it either
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if err := create(to, info.Mode().Perm()|0o600, f); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// makeLink makes a relative link, which stays inside every copy of the tree.
func makeLink(link, target string) error {
	rel, err := filepath.Rel(filepath.Dir(link), target)
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), removeAll(link)); err != nil {
		return err
	}
	return os.Symlink(rel, link)
}
