package versions

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// A File is a place that names the CLI's version.
type File struct {
	Version *version.Version
	Path    string // relative to the root module, with slashes
	Line    int
}

// The files by which version managers choose a CLI.
const (
	terraformVersionFile = tflang.TerraformVersionFile
	tofuVersionFile      = tflang.TofuVersionFile
	toolVersionsFile     = ".tool-versions"
)

// CLIFileNames are those, the stronger first.
var CLIFileNames = []string{terraformVersionFile, tofuVersionFile, toolVersionsFile}

// CLIFile finds the nearest version file that speaks of the CLI, in a root module or up to so many directories
// above it. It returns nil if there is none, or if that names no one release, as "latest" does not.
func CLIFile(root string, above int, tofu bool) *File {
	for up := range above + 1 {
		relative := path.Clean(strings.Repeat("../", up))
		dir := filepath.Join(root, filepath.FromSlash(relative))
		for _, name := range CLIFileNames {
			text, _ := tflang.ReadText(filepath.Join(dir, name)) // most directories have none
			word, line := VersionIn(name, string(text), tofu)
			if line == 0 {
				continue
			}
			if v, err := version.NewSemver(word); err == nil {
				return &File{Version: v, Path: path.Join(relative, name), Line: line}
			}
			return nil
		}
	}
	return nil
}

// VersionIn returns what a version file gives for the CLI, and on which line. That is 0 if it gives nothing.
func VersionIn(name, text string, tofu bool) (word string, line int) {
	ownFile := terraformVersionFile
	tool := "terraform"
	if tofu {
		ownFile = tofuVersionFile
		tool = "opentofu"
	}
	for i, content := range strings.Split(text, "\n") {
		content, _, _ = strings.Cut(content, "#")
		switch fields := strings.Fields(content); {
		case name == ownFile && len(fields) > 0:
			return fields[0], i + 1
		case name == toolVersionsFile && len(fields) > 1 && fields[0] == tool:
			return fields[1], i + 1
		}
	}
	return "", 0
}
