package recording

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// A Tree is a configuration on disk, as a recording holds it.
type Tree struct {
	Top   string // what files/ holds
	State string // a file; empty, or the name of none, if there is no state
}

// Unpack writes the configuration and the state into dir, an empty private directory.
// No link in the result leads outside Top.
func (r *Recording) Unpack(dir string) (Tree, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return Tree{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Tree{}, err
	}
	defer func() { _ = root.Close() }()
	if err := r.unpack(root); errors.Is(err, syscall.ENOSPC) {
		return Tree{}, fmt.Errorf("cannot unpack the recording: %w; free some space", err)
	} else if err != nil {
		return Tree{}, r.refuse(err)
	}
	tree := Tree{Top: filepath.Join(dir, filesDir)}
	if r.state != nil {
		tree.State = filepath.Join(dir, stateName)
	}
	return tree, nil
}

func (r *Recording) unpack(root *os.Root) error {
	for _, entry := range r.files {
		if err := unpackEntry(root, entry); err != nil {
			return err
		}
	}
	module := path.Join(filesDir, r.Dir)
	lock := path.Join(module, tflang.LockFileName)
	if info, err := root.Stat(module); err != nil || !info.IsDir() {
		return fmt.Errorf("it lacks the directory %.100q that its manifest names", r.Dir)
	}
	if err := errors.Join(root.RemoveAll(lock), root.WriteFile(lock, []byte(r.LockFile()), 0o600)); err != nil {
		return err
	}
	if r.state == nil {
		return nil
	}
	return unpackEntry(root, r.state)
}

func unpackEntry(root *os.Root, entry *zip.File) error {
	name := strings.TrimSuffix(entry.Name, "/")
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	switch entry.Mode().Type() {
	case fs.ModeDir:
		return root.MkdirAll(name, 0o700)
	case fs.ModeSymlink:
		return unpackLink(root, entry)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = withEntry(entry, func(content io.Reader) error {
		_, err := io.Copy(file, content)
		return err
	})
	// Archives that providers make hash the files' modes.
	return errors.Join(err, file.Chmod(entry.Mode().Perm()|0o600), file.Close())
}

// unpackLink writes the shortest way to the target. That goes up only through
// real directories, so no chain of links can make it end outside.
func unpackLink(root *os.Root, entry *zip.File) error {
	written, err := readAll(entry, maxLink)
	if err != nil {
		return err
	}
	dir := path.Dir(entry.Name)
	target := path.Join(dir, string(written))
	if path.IsAbs(string(written)) || !isInside(target) || !strings.HasPrefix(target+"/", filesDir+"/") {
		return fmt.Errorf("the link %.100q leads outside it", entry.Name)
	}
	relative, err := filepath.Rel(dir, target)
	if err != nil {
		return err
	}
	return root.Symlink(relative, entry.Name)
}
