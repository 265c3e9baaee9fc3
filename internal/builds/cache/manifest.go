package cache

import (
	"encoding/json"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	manifestFile = "manifest.json" // its modification time is the build's last use
	filesDir     = "files"
)

// manifest records what a build held when it was complete, so that damage shows.
// It leaves out the origin, which may be a URL with a password.
type manifest struct {
	Name    string       `json:"name"`
	Version string       `json:"version"`
	Files   []fileRecord `json:"files"`
}

type fileRecord struct {
	Path       string `json:"path"`
	Size       int64  `json:"size"`
	Executable bool   `json:"executable"`
	Modified   int64  `json:"modified"`
	CRC        uint32 `json:"crc32"`
}

func writeManifest(entry string, key Key) error {
	m := manifest{Name: key.Name, Version: key.Version}
	root := filepath.Join(entry, filesDir)
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		sum, err := checksum(filepath.Join(root, path))
		m.Files = append(m.Files, fileRecord{path, info.Size(), info.Mode()&0o100 != 0, info.ModTime().UnixNano(), sum})
		return err
	})
	if err != nil {
		return err
	}
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(entry, manifestFile), data, 0o600)
}

func readManifest(entry string) (m manifest, err error) {
	data, err := os.ReadFile(filepath.Join(entry, manifestFile))
	if err == nil {
		err = json.Unmarshal(data, &m)
	}
	return m, err
}

// intact compares a build with its manifest by sizes and modes. If thorough,
// it also reads the files whose modification time has changed.
func intact(entry string, thorough bool) bool {
	m, err := readManifest(entry)
	if err != nil {
		return false
	}
	for _, f := range m.Files {
		path := filepath.Join(entry, filesDir, f.Path)
		info, err := os.Stat(path)
		if err != nil || info.Size() != f.Size || f.Executable && info.Mode()&0o100 == 0 {
			return false
		}
		if thorough && info.ModTime().UnixNano() != f.Modified {
			if sum, err := checksum(path); err != nil || sum != f.CRC {
				return false
			}
		}
	}
	return true
}

func checksum(path string) (uint32, error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }()
	h := crc32.NewIEEE()
	_, err = io.Copy(h, f)
	return h.Sum32(), err
}
