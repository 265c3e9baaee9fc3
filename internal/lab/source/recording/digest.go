package recording

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/har"
)

// Digest changes when the file does.
func (r *Recording) Digest() (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, io.NewSectionReader(r.file, 0, 1<<62))
	return hex.EncodeToString(hash.Sum(nil)), err
}

// DigestWith is the digest that a recording of these files and this state would have, with no calls.
// Saved runs of an issue's text hold it, so its form is frozen.
func (m Manifest) DigestWith(files map[string]string, state string) (string, error) {
	manifest, err := json.Marshal(m)
	var calls strings.Builder
	if err := errors.Join(err, har.NewWriter(&calls).Close()); err != nil {
		return "", err
	}
	entries := map[string]string{manifestName: string(manifest), callsName: calls.String()}
	if state != "" {
		entries[stateName] = state
	}
	for name, content := range files {
		entries[path.Join(filesDir, m.Dir, name)] = content
	}
	hash := sha256.New()
	archive := zip.NewWriter(hash)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		err := addEntry(archive, name, 0o600, func(w io.Writer) error {
			_, err := io.WriteString(w, entries[name])
			return err
		})
		if err != nil {
			return "", err
		}
	}
	err = archive.Close()
	return hex.EncodeToString(hash.Sum(nil)), err
}
