package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// maxJunctions ends a loop of junctions.
const maxJunctions = 63

// realPath gives the one name of an existing file, so that paths can be compared as text: it resolves links, and
// spells each step as the disk does. path must be absolute.
func realPath(path string) (string, error) {
	if runtime.GOOS == "windows" {
		path = followJunctions(filepath.Clean(path), readJunction, maxJunctions)
	}
	path, err := filepath.EvalSymlinks(path) // corrects the letter case, but only on Windows
	if err == nil && runtime.GOOS == "darwin" {
		path = respell(path, listNames)
	}
	return path, err
}

// realName is realPath for a file that need not exist and may itself be a link: only the spelling of its name changes.
func realName(path string) string {
	dir, err := realPath(filepath.Dir(path))
	if err != nil {
		return path
	}
	name := filepath.Base(path)
	if disk.Exists(path) {
		name = spelling(name, listNames(dir))
	}
	return filepath.Join(dir, name)
}

// isLink counts a Windows junction, which Go reports as irregular.
func isLink(mode fs.FileMode) bool { return mode&(fs.ModeSymlink|fs.ModeIrregular) != 0 }

// readJunction returns where a junction leads, and nothing for any other file.
func readJunction(path string) string {
	if info, err := os.Lstat(path); err != nil || info.Mode()&fs.ModeIrregular == 0 {
		return ""
	}
	target, _ := os.Readlink(path)
	return target
}

// followJunctions replaces each junction in path by its target, which filepath.EvalSymlinks does not.
func followJunctions(path string, read func(string) string, hops int) string {
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	parent = followJunctions(parent, read, hops)
	path = filepath.Join(parent, filepath.Base(path))
	if target := read(path); target != "" && hops > 0 {
		return followJunctions(disk.Resolve(parent, target), read, hops-1)
	}
	return path
}

// respell writes each step of an existing path as its directory lists it.
func respell(path string, list func(dir string) []string) string {
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	parent = respell(parent, list)
	return filepath.Join(parent, spelling(filepath.Base(path), list(parent)))
}

// spelling picks the name that a file system which ignores case and Unicode form means by typed.
func spelling(typed string, names []string) string {
	if slices.Contains(names, typed) {
		return typed
	}
	for _, name := range names {
		if strings.EqualFold(norm.NFC.String(name), norm.NFC.String(typed)) {
			return name
		}
	}
	return typed
}

// listNames is empty for a directory that cannot be read.
func listNames(dir string) []string {
	entries, _ := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names
}
