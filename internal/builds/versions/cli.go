package versions

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// A File is a place that names Terraform's version.
type File struct {
	Version *version.Version
	Path    string // relative to the root module, with slashes
	Line    int
}

// The files by which version managers choose a Terraform.
const (
	terraformVersionFile = ".terraform-version"
	toolVersionsFile     = ".tool-versions"
)

// CLIFileNames are those, the stronger first.
var CLIFileNames = []string{terraformVersionFile, toolVersionsFile}

// CLIFile finds the nearest version file that speaks of Terraform, in a root module or up to so many directories
// above it. It returns nil if there is none, or if that names no one release, as "latest" does not.
func CLIFile(root string, above int) *File {
	for up := range above + 1 {
		relative := path.Clean(strings.Repeat("../", up))
		dir := filepath.Join(root, filepath.FromSlash(relative))
		for _, name := range CLIFileNames {
			text, _ := tflang.ReadText(filepath.Join(dir, name)) // most directories have neither
			word, line := VersionIn(name, string(text))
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

// VersionIn returns what a version file gives for Terraform, and on which line. That is 0 if it gives nothing.
func VersionIn(name, text string) (word string, line int) {
	for i, content := range strings.Split(text, "\n") {
		content, _, _ = strings.Cut(content, "#")
		switch fields := strings.Fields(content); {
		case name == terraformVersionFile && len(fields) > 0:
			return fields[0], i + 1
		case name == toolVersionsFile && len(fields) > 1 && fields[0] == "terraform":
			return fields[1], i + 1
		}
	}
	return "", 0
}
