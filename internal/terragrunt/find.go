package terragrunt

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/tfbisect/tfbisect/internal/tflang"
	"github.com/tfbisect/tfbisect/internal/words"
)

const (
	unitFile  = "terragrunt.hcl"
	stackFile = "terragrunt.stack.hcl"
	cacheDir  = ".terragrunt-cache"
	stackDir  = ".terragrunt-stack"
	// manifestFile is in every working directory that Terragrunt has made.
	manifestFile = ".terragrunt-module-manifest"
)

// Manages reports whether dir is a unit or a stack, and so a matter for Open. A working directory that Terragrunt
// has made is not, and neither is a root module that can be read as it is while Terragrunt is missing.
func Manages(dir string) bool {
	switch {
	case exists(filepath.Join(dir, manifestFile)):
		return false
	case hasTerraformFiles(dir):
		return configFile(dir) != "" && onPath("terragrunt")
	}
	return configFile(dir) != "" || exists(filepath.Join(dir, stackFile)) || len(unitsBelow(dir)) > 0
}

// configFile returns the path of the unit's configuration in dir, or "".
func configFile(dir string) string {
	for _, name := range []string{unitFile + ".json", unitFile} {
		if path := filepath.Join(dir, name); exists(path) {
			return path
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func hasTerraformFiles(dir string) bool {
	names, _ := tflang.ConfigFiles(dir, true) // what cannot be read has none
	return len(names) > 0
}

// unitsBelow lists the units under dir, relative to it. It gives up on a tree as large as a home directory.
func unitsBelow(dir string) (units []string) {
	const maxEntries = 100_000
	entries := 0
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, _ error) error {
		switch entries++; {
		case entries > maxEntries:
			return fs.SkipAll
		case path == "." || !entry.IsDir():
		case strings.HasPrefix(entry.Name(), ".") && entry.Name() != stackDir, entry.Name() == "node_modules":
			return fs.SkipDir
		case configFile(filepath.Join(dir, path)) != "":
			units = append(units, filepath.FromSlash(path))
		}
		return nil
	})
	return units
}

// stackError tells the user to choose one of the units under dir.
func stackError(dir string) error {
	const maxListed = 30
	units := unitsBelow(dir)
	if len(units) == 0 {
		return fmt.Errorf("%s is a Terragrunt stack whose units have not been generated: run `terragrunt stack generate` "+
			"there, then give tfbisect the unit that fails, under %s", dir, stackDir)
	}
	// A path from the current directory has no home directory in it, which would be masked.
	from := dir
	if cwd, err := os.Getwd(); err == nil && filepath.IsAbs(dir) {
		if rel, err := filepath.Rel(cwd, dir); err == nil {
			from = rel
		}
	}
	var lines strings.Builder
	for _, unit := range units[:min(len(units), maxListed)] {
		lines.WriteString("\n  " + shellquote.Join("tfbisect", "run", filepath.Join(from, unit)))
	}
	if len(units) > maxListed {
		fmt.Fprintf(&lines, "\n  and %d more", len(units)-maxListed)
	}
	return fmt.Errorf("%s is a Terragrunt stack of %s. Run the one that fails:%s",
		dir, words.Count(len(units), "unit"), lines.String())
}

// listed joins names in order, each once.
func listed(names []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
