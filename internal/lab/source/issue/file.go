package issue

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// maxText is many times what GitHub takes in one post.
const maxText = 2 << 20

var (
	textExtensions = []string{".md", ".markdown", ".txt"}
	// terraformExtensions end the files that people name when they mean the directory.
	terraformExtensions = []string{".tf", ".tofu", ".tfvars", ".tfstate", ".hcl", ".json"}
)

// Is reports whether path is meant as an issue's text, rather than as a configuration's directory.
func Is(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	info, err := os.Stat(path)
	if err != nil {
		return slices.Contains(textExtensions, extension)
	}
	return !info.IsDir() && !slices.Contains(terraformExtensions, extension)
}

// ReadFile reads the issue in a file.
func ReadFile(path string) (*Issue, error) {
	text, err := readText(path)
	var is *Issue
	if err == nil {
		is, err = Read(text)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot run %s as an issue: %w", path, err)
	}
	return is, nil
}

func readText(path string) (string, error) {
	const save = "save the text with `gh issue view NUMBER > issue.md`"
	if info, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return "", errors.New("there is no such file: " + save)
	} else if err == nil && !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file: " + save)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(tflang.Decode(file), maxText+1))
	switch {
	case err != nil:
		return "", err
	case bytes.IndexByte(text, 0) >= 0:
		return "", errors.New("it is not text: give a configuration's directory, a recording or an issue's text")
	case len(text) > maxText:
		return "", fmt.Errorf("it is over %d MiB: keep only the code, the versions and the failure", maxText>>20)
	}
	return string(text), nil
}
