package disk

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Create writes a new file, with perm less the umask. It fails if anything is there, even a link.
func Create(path string, perm fs.FileMode, content io.Reader) error {
	f, err := os.OpenFile(path, newFile, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}

const newFile = os.O_WRONLY | os.O_CREATE | os.O_EXCL

// CopyFile is Create with the content of another file.
func CopyFile(from, to string, perm fs.FileMode) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	return Create(to, perm, source)
}

// Replace puts a file with exactly this mode in place of whatever is at path, and so never writes through a link.
func Replace(path string, mode fs.FileMode, content io.Reader) error {
	f, err := os.OpenFile(path, newFile, 0o600)
	if err != nil {
		if err := RemoveAll(path); err != nil {
			return err
		}
		f, err = os.OpenFile(path, newFile, 0o600)
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	if err == nil {
		err = f.Chmod(mode) // the umask must not change it: archives hash modes
	}
	return cmp.Or(err, f.Close())
}

// WritePrivate is Replace for a file that only its owner may read. It makes the directories above it.
func WritePrivate(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return Replace(path, 0o600, bytes.NewReader(content))
}
