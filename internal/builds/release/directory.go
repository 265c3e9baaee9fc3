package release

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// directory is a filesystem mirror, packed or unpacked. It is only ever read.
type directory struct {
	root      string
	platforms platforms

	mu      sync.Mutex
	scanned map[tfaddr.Provider]map[string]localPackage
}

type localPackage struct {
	version *version.Version
	path    string // a zip or a directory; empty if the mirror has other platforms only
}

func newDirectory(root string, runnable platforms) *directory {
	if abs, err := filepath.Abs(root); err == nil {
		root = abs
	}
	return &directory{root: root, platforms: runnable, scanned: map[tfaddr.Provider]map[string]localPackage{}}
}

func (f *directory) String() string {
	return "the mirror " + f.root + " (read as HOST/NAMESPACE/TYPE/…)"
}

// packages returns p's releases by version.
func (f *directory) packages(p tfaddr.Provider) (map[string]localPackage, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if found, ok := f.scanned[p]; ok {
		return found, nil
	}
	dir := child(child(child(f.root, p.Hostname.ForDisplay()), p.Namespace), p.Type)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; check the mirror's layout and permissions", err)
	}
	found := map[string]localPackage{}
	for _, platform := range f.platforms {
		for _, e := range entries {
			if pkg, ok := readPackage(dir, e.Name(), p, platform); ok && found[pkg.version.String()].path == "" {
				found[pkg.version.String()] = pkg
			}
		}
	}
	f.scanned[p] = found
	return found, nil
}

// readPackage interprets one entry of a provider's directory, which may be a zip or a version's directory.
func readPackage(dir, entry string, p tfaddr.Provider, platform string) (localPackage, bool) {
	text := entry
	path := filepath.Join(dir, entry, platform)
	rest, ok := strings.CutPrefix(strings.ToLower(entry), productName(p)+"_")
	if ok && strings.HasSuffix(rest, ".zip") {
		text, _, _ = strings.Cut(entry[len(productName(p))+1:], "_")
		path = filepath.Join(dir, entry)
		if !strings.HasSuffix(rest, "_"+platform+".zip") {
			path = ""
		}
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		path = ""
	}
	v, err := version.NewVersion(text)
	// The index files that `providers mirror` writes, such as 1.0.0-rc1.json, can pass for versions.
	return localPackage{v, path}, err == nil && !strings.HasSuffix(text, ".json")
}

// child joins dir and name, in whatever case the name has on disk: addresses ignore case.
func child(dir, name string) string {
	if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if strings.EqualFold(e.Name(), name) {
				return filepath.Join(dir, e.Name())
			}
		}
	}
	return filepath.Join(dir, name)
}

func (f *directory) path(p tfaddr.Provider, v *version.Version) string {
	found, _ := f.packages(p)
	return found[v.String()].path
}

func (f *directory) list(_ context.Context, p tfaddr.Provider) ([]Release, error) {
	found, err := f.packages(p)
	var releases []Release
	for _, pkg := range found {
		release := Release{Version: pkg.version}
		if pkg.path == "" {
			release.Unusable = f.platforms.missing()
		}
		releases = append(releases, release)
	}
	return releases, err
}

// inPlace returns the mirror's own copy of a release if it can be run as it is, or else nil.
func (f *directory) inPlace(p tfaddr.Provider, v *version.Version) *Build {
	dir := f.path(p, v)
	path, err := Executable(dir, p)
	if err == nil {
		_, err = exec.LookPath(path)
	}
	if err != nil {
		return nil
	}
	return &Build{Path: path, Dir: dir}
}

// origin includes the file's size and time, since a local build may be replaced under the same version.
func (f *directory) origin(p tfaddr.Provider, v *version.Version) string {
	path := f.path(p, v)
	if file, err := Executable(path, p); err == nil {
		path = file
	}
	if info, err := os.Stat(path); err == nil {
		return fmt.Sprintf("%s %d %d", path, info.Size(), info.ModTime().UnixNano())
	}
	return path
}

func (f *directory) fetch(ctx context.Context, job job) error {
	root := f.path(job.provider, job.version)
	if isZip(root) {
		if err := unzip(ctx, root, job.dir); err != nil {
			return fmt.Errorf("%s: %w", root, err)
		}
		sum, err := fileSum(root)
		job.gotZip(sum)
		return err
	}
	return fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path := filepath.Join(root, name)
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		return copyOut(ctx, filepath.Join(job.dir, name), info.Mode(),
			func() (io.ReadCloser, error) { return os.Open(path) })
	})
}

func isZip(path string) bool { return strings.EqualFold(filepath.Ext(path), ".zip") }

// fileSum returns a file's SHA-256 in hex.
func fileSum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// ExecutableIn returns the absolute path of a provider's executable in dir, or "".
func ExecutableIn(dir string, p tfaddr.Provider) string {
	path, err := Executable(dir, p)
	if err != nil {
		return ""
	}
	path, _ = filepath.Abs(path)
	return path
}
