package terragrunt

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A mirror shows the whole file system below top, through symbolic links. Directories become real ones as files
// in them are replaced, so relative paths and searches through parent directories give what they would have.
type mirror struct {
	top, volume string
	opened      map[string]bool // the user's directories that are real ones in the mirror
}

// newMirror makes a mirror of the volume that holds dir.
func newMirror(top, dir string) *mirror {
	return &mirror{top: top, volume: filepath.VolumeName(dir), opened: map[string]bool{}}
}

// place is where the user's absolute path is in the mirror.
func (m *mirror) place(path string) string {
	return filepath.Join(m.top, strings.TrimPrefix(path, m.volume))
}

// unplace turns every path in text that leads into the mirror into the user's own.
func (m *mirror) unplace(text string) string {
	return strings.NewReplacer(m.top, m.volume, filepath.ToSlash(m.top), m.volume).Replace(text)
}

// open makes the user's directory, and those above it, real ones that hold a link for each entry.
func (m *mirror) open(dir string) error {
	if m.opened[dir] {
		return nil
	}
	if parent := filepath.Dir(dir); parent != dir {
		if err := m.vacate(dir); err != nil {
			return err
		}
	}
	if err := linkEntries(dir, m.place(dir)); err != nil {
		return err
	}
	m.opened[dir] = true
	return nil
}

// vacate removes the link to the user's path, so that something else can take its place.
func (m *mirror) vacate(path string) error {
	if err := m.open(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Remove(m.place(path)); err != nil && !os.IsNotExist(err) {
		return err
	}
	return nil
}

// replace puts text in the place of the user's file.
func (m *mirror) replace(path string, text []byte) error {
	if err := m.vacate(path); err != nil {
		return err
	}
	return os.WriteFile(m.place(path), text, 0o600)
}

// linkEntries makes the directory to, with a link for each entry of from.
func linkEntries(from, to string) error {
	if err := os.Mkdir(to, 0o700); err != nil {
		return err
	}
	entries, _ := os.ReadDir(from) // a parent directory need not be readable
	for _, entry := range entries {
		if entry.Name() == cacheDir {
			continue
		}
		if err := os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return fmt.Errorf("a Terragrunt unit is read through symbolic links "+
				"(on Windows, turn on Developer Mode): %w", err)
		}
	}
	return nil
}
