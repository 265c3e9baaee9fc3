package recording

import (
	"archive/zip"
	"compress/flate"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
)

// Contents are what Write puts in a recording.
type Contents struct {
	Manifest Manifest
	Tree     Tree
	// Calls adds the providers' calls.
	Calls func(*har.Writer) error
}

// Write makes a recording that only its owner can read. The file appears whole or not at all.
func Write(path string, c Contents) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".tfbisect-*"+Extension)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(c.write(file), file.Close()); err != nil {
		return err
	}
	// What could not be opened again is no recording.
	written := &Recording{}
	reopened, err := os.Open(file.Name())
	if err != nil {
		return err
	}
	if err := errors.Join(written.readFile(reopened), written.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func (c Contents) write(out io.Writer) error {
	archive := zip.NewWriter(out)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return flate.NewWriter(w, flate.BestSpeed)
	})
	c.Manifest.Format = Format
	err := addEntry(archive, manifestName, 0o600, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(c.Manifest)
	})
	if err != nil {
		return err
	}
	if info, err := os.Stat(c.Tree.State); err == nil && info.Size() > 0 {
		if err := addEntry(archive, stateName, 0o600, copyFrom(c.Tree.State)); err != nil {
			return err
		}
	}
	if err := c.Tree.addFiles(archive); err != nil {
		return err
	}
	err = addEntry(archive, callsName, 0o600, func(w io.Writer) error {
		calls := har.NewWriter(w)
		if err := c.Calls(calls); err != nil {
			return err
		}
		return calls.Close()
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func addEntry(archive *zip.Writer, name string, mode fs.FileMode, fill func(io.Writer) error) error {
	const firstDay = 1<<5 | 1 // 1980-01-01, as some tools refuse a date of zero
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, ModifiedDate: firstDay}
	header.SetMode(mode)
	w, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	return fill(w)
}

func copyFrom(path string) func(io.Writer) error {
	return func(w io.Writer) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		_, err = io.Copy(w, file)
		return err
	}
}

func (t Tree) addFiles(archive *zip.Writer) error {
	return filepath.Walk(t.Top, func(file string, info fs.FileInfo, err error) error {
		if err != nil || file == t.State {
			return err
		}
		relative, err := filepath.Rel(t.Top, file)
		if err != nil {
			return err
		}
		name := path.Join(filesDir, filepath.ToSlash(relative))
		switch kind := info.Mode().Type(); {
		case kind == fs.ModeDir:
			return addEntry(archive, name+"/", fs.ModeDir|0o700, func(io.Writer) error { return nil })
		case kind == fs.ModeSymlink:
			target, err := os.Readlink(file)
			if err != nil {
				return err
			}
			return addEntry(archive, name, fs.ModeSymlink|0o777, func(w io.Writer) error {
				_, err := io.WriteString(w, filepath.ToSlash(target))
				return err
			})
		case kind != 0:
			return fmt.Errorf("%s is not a file", relative)
		case strings.HasSuffix(name, Extension) || isSavedPlan(file):
			return nil
		}
		return addEntry(archive, name, info.Mode().Perm(), copyFrom(file))
	})
}

// isSavedPlan finds the plans that lie about in a configuration's directory, which hold the backend's credentials.
func isSavedPlan(path string) bool {
	if !beginsLikeZip(path) {
		return false
	}
	archive, err := zip.OpenReader(path)
	if err != nil {
		return false
	}
	defer func() { _ = archive.Close() }()
	_, err = fs.Stat(archive, "tfplan")
	return err == nil
}
