package tflang

import (
	"encoding/json"
	"path/filepath"
	"strings"
)

// ManifestName is the file in .terraform/modules that tells Terraform where each module is.
const ManifestName = "modules.json"

// Manifest is the content of that file.
type Manifest struct{ Modules []ModuleRecord }

// ModuleRecord places one module call. Key is "a.b" for module.a.module.b, and Dir is relative to the root module.
type ModuleRecord struct {
	Key     string
	Source  string
	Version string `json:",omitempty"`
	Dir     string
}

// ReadManifest reads the records in a directory of installed modules.
func ReadManifest(dir string) ([]ModuleRecord, error) {
	text, err := ReadText(filepath.Join(dir, ManifestName))
	if err != nil {
		return nil, err
	}
	var manifest Manifest
	err = json.Unmarshal(text, &manifest)
	return manifest.Modules, err
}

// CallKey is the key of the call with this name in the module whose key is parent. The root module's is empty.
func CallKey(parent, name string) string { return strings.TrimPrefix(parent+"."+name, ".") }

// CallAddress is the address of the module call with this key.
func CallAddress(key string) string {
	if key == "" {
		return ""
	}
	return "module." + strings.ReplaceAll(key, ".", ".module.")
}

// LocalSource returns a module's source with forward slashes, and whether it is a path from the calling module.
func LocalSource(source string) (string, bool) {
	source = strings.ReplaceAll(source, `\`, "/")
	return source, strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../")
}
