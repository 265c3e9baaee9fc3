package cache

import (
	"os"
	"path/filepath"
)

// checksumFile lies beside a build's files.
const checksumFile = "zip.sha256"

// SaveZipSum records the checksum of the zip that a build was unpacked from. dir is the one that fill is given.
func SaveZipSum(dir, sum string) error {
	return os.WriteFile(filepath.Join(filepath.Dir(dir), checksumFile), []byte(sum), 0o600)
}

// ZipSum returns what SaveZipSum recorded for the build, or "" if it has no such record.
func (e *Entry) ZipSum() string {
	sum, _ := os.ReadFile(filepath.Join(filepath.Dir(e.Dir), checksumFile))
	return string(sum)
}
