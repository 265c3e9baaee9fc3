package cliconfig

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// userFile names a dot file in the home folder, or its Windows counterpart. It is empty if there is no home.
func userFile(unix, windows string) string {
	if runtime.GOOS == "windows" {
		return under(os.Getenv("APPDATA"), windows)
	}
	return under(os.Getenv("HOME"), unix)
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

func configDir(tofu bool) string {
	dir := userFile(".terraform.d", "terraform.d")
	if tofu {
		return firstExisting(dir, under(os.Getenv("XDG_CONFIG_HOME"), "opentofu"))
	}
	return dir
}

// configFiles lists the files to read; later ones win.
func configFiles(dir string, tofu bool) []string {
	// Naming a file hides the configuration folder too, even if the file does not exist.
	if path := cmp.Or(os.Getenv("TF_CLI_CONFIG_FILE"), os.Getenv("TERRAFORM_CONFIG")); path != "" {
		return []string{path}
	}
	main := userFile(".terraformrc", "terraform.rc")
	if tofu {
		xdg := under(os.Getenv("XDG_CONFIG_HOME"), "opentofu/tofurc")
		main = firstExisting(userFile(".tofurc", "tofu.rc"), main, xdg)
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

func impliedMirrors(dir string, tofu bool) []string {
	roots := []string{dir}
	if tofu {
		roots = append(roots, under(os.Getenv("XDG_DATA_HOME"), "opentofu"))
	}
	switch runtime.GOOS {
	case "windows":
		roots = append(roots, under(os.Getenv("APPDATA"), "HashiCorp/Terraform"))
	case "darwin":
		const support = "/Library/Application Support/io.terraform"
		roots = append(roots, under(os.Getenv("HOME"), support), support)
	default:
		dataHome := cmp.Or(os.Getenv("XDG_DATA_HOME"), under(os.Getenv("HOME"), ".local/share"))
		roots = append(roots, under(dataHome, "terraform"))
		for _, data := range filepath.SplitList(cmp.Or(os.Getenv("XDG_DATA_DIRS"), "/usr/local/share:/usr/share")) {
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
