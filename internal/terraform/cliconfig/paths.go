package cliconfig

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/environ"
)

// userFile names a dot file in the home directory, or its Windows counterpart. It is empty if there is no home.
func userFile(env environ.Overlay, unix, windows string) string {
	if runtime.GOOS == "windows" {
		return under(env.Get("APPDATA"), windows)
	}
	return under(env.Get("HOME"), unix)
}

func under(dir, name string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, name)
}

func firstExisting(paths ...string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

func configDir(tofu bool, env environ.Overlay) string {
	dir := userFile(env, ".terraform.d", "terraform.d")
	if tofu {
		return firstExisting(dir, under(env.Get("XDG_CONFIG_HOME"), "opentofu"))
	}
	return dir
}

// configFiles lists the files to read; later ones win.
func configFiles(dir string, tofu bool, env environ.Overlay) []string {
	// Naming a file hides the configuration directory too, even if the file does not exist.
	if path := cmp.Or(env.Get("TF_CLI_CONFIG_FILE"), env.Get("TERRAFORM_CONFIG")); path != "" {
		return []string{path}
	}
	main := userFile(env, ".terraformrc", "terraform.rc")
	if tofu {
		xdg := under(env.Get("XDG_CONFIG_HOME"), "opentofu/tofurc")
		main = firstExisting(userFile(env, ".tofurc", "tofu.rc"), main, xdg)
	}
	files := []string{main}
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if !e.IsDir() && strings.HasSuffix(strings.TrimSuffix(e.Name(), ".json"), ".tfrc") {
			files = append(files, filepath.Join(dir, e.Name()))
		}
	}
	return files
}

func impliedMirrors(dir string, tofu bool, env environ.Overlay) []string {
	roots := []string{dir}
	if tofu {
		roots = append(roots, under(env.Get("XDG_DATA_HOME"), "opentofu"))
	}
	switch runtime.GOOS {
	case "windows":
		roots = append(roots, under(env.Get("APPDATA"), "HashiCorp/Terraform"))
	case "darwin":
		const support = "/Library/Application Support/io.terraform"
		roots = append(roots, under(env.Get("HOME"), support), support)
	default:
		dataHome := cmp.Or(env.Get("XDG_DATA_HOME"), under(env.Get("HOME"), ".local/share"))
		roots = append(roots, under(dataHome, "terraform"))
		for _, data := range filepath.SplitList(cmp.Or(env.Get("XDG_DATA_DIRS"), "/usr/local/share:/usr/share")) {
			roots = append(roots, under(data, "terraform"))
		}
	}
	var mirrors []string
	for _, root := range roots {
		if root != "" {
			mirrors = append(mirrors, filepath.Join(root, "plugins"))
		}
	}
	return mirrors
}
