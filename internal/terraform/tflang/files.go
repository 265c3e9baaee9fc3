package tflang

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// configName splits a configuration file's name into its stem, its dialect and its syntax.
var configName = lazyregexp.New(`^([^.].*)\.(tf|tofu)(\.json)?$`)

// IsConfigFile reports whether Terraform or OpenTofu reads a file of this base name as part of a module.
func IsConfigFile(name string) bool { return configName.MatchString(name) }

// IsTofuFile reports whether only OpenTofu reads a file of this base name.
func IsTofuFile(name string) bool {
	m := configName.FindStringSubmatch(name)
	return m != nil && m[2] == "tofu"
}

// IsOverride reports whether the file at path overrides blocks of the others.
func IsOverride(path string) bool {
	m := configName.FindStringSubmatch(filepath.Base(path))
	return m != nil && (m[1] == "override" || strings.HasSuffix(m[1], "_override"))
}

// IsAutoVarFile reports whether Terraform takes values from a root module's file of this base name unasked.
func IsAutoVarFile(name string) bool {
	name = strings.TrimSuffix(name, ".json")
	return name == "terraform.tfvars" || strings.HasSuffix(name, ".auto.tfvars")
}

// A Dialect says whose rules decide which files make up a module.
type Dialect int

const (
	// Terraform reads no .tofu file.
	Terraform Dialect = iota
	// Tofu reads .tofu files too, and each hides the .tf file of the same name.
	Tofu
	// Either is for when the CLI is not known. All files count, and a .tofu file overrides the .tf file of its name.
	Either
)

// DialectOf returns Tofu or Terraform.
func DialectOf(tofu bool) Dialect {
	if tofu {
		return Tofu
	}
	return Terraform
}

// hasTwin reports whether name is a .tofu file, and the .tf file of the same name is among names.
func hasTwin(name string, names []string) bool {
	m := configName.FindStringSubmatch(name)
	return m != nil && m[2] == "tofu" && slices.Contains(names, m[1]+".tf"+m[3])
}

// ConfigFiles lists the base names of a module's files in the order they apply: overrides last.
func ConfigFiles(dir string, tofu bool) ([]string, error) {
	names, err := fileNames(dir)
	return orderConfigFiles(names, DialectOf(tofu)), err
}

func orderConfigFiles(names []string, dialect Dialect) []string {
	var primary, overrides []string
	for _, name := range names {
		switch m := configName.FindStringSubmatch(name); {
		case m == nil, m[2] == "tofu" && dialect == Terraform:
		case m[2] == "tf" && dialect == Tofu && slices.Contains(names, m[1]+".tofu"+m[3]):
		case IsOverride(name):
			overrides = append(overrides, name)
		default:
			primary = append(primary, name)
		}
	}
	return append(primary, overrides...)
}

// AutoVarFiles lists the base names of the variable files that Terraform finds by itself, the weakest first.
func AutoVarFiles(dir string) ([]string, error) {
	names, err := fileNames(dir)
	return orderAutoVarFiles(names), err
}

func orderAutoVarFiles(names []string) []string {
	var first, rest []string
	for _, name := range names {
		switch {
		case strings.TrimSuffix(name, ".json") == "terraform.tfvars":
			first = append(first, name)
		case IsAutoVarFile(name):
			rest = append(rest, name)
		}
	}
	return append(first, rest...)
}

// fileNames lists all in dir but its directories, sorted.
func fileNames(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, e := range entries {
		if !e.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names, err
}
