package runner

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/launch"
)

// expands reports whether Terraform would take part of a path in dev_overrides for an environment
// variable. Only some releases do, so no way of escaping it suits them all.
// https://github.com/hashicorp/terraform/blob/v1.14.0/internal/command/cliconfig/provider_installation.go#L258
func expands(path string) bool {
	return os.Expand(path, func(string) string { return "" }) != path
}

// isPlain reports whether a path means itself in dev_overrides, in PATH and in a plugin's handshake.
func isPlain(path string) bool {
	return !expands(path) && !strings.ContainsAny(path, "|\r\n"+string(os.PathListSeparator))
}

// plainName returns a plain path to dir. If that is not dir itself, it is a link for the caller to remove.
func plainName(dir string) (string, error) {
	if isPlain(dir) {
		return dir, nil
	}
	link := "/tmp/tfbisect-" + strings.ToLower(rand.Text()[:12])
	if runtime.GOOS == "windows" || os.Symlink(dir, link) != nil {
		return "", fmt.Errorf("providers cannot be loaded from %s: "+
			"set TMPDIR (TMP on Windows) to a path without $, | or %c", filepath.Dir(dir), os.PathListSeparator)
	}
	return link, nil
}

// overridePath returns a path to a provider's directory that Terraform will not expand.
func (r *Run) overridePath(dir string) (string, error) {
	if !expands(dir) {
		return dir, nil
	}
	parent, err := os.MkdirTemp(r.plainDir, "")
	if err != nil {
		return "", err
	}
	link := filepath.Join(parent, "provider")
	return link, launch.Link(dir, link)
}
