// Package awsconfig reads from AWS's shared files the little that bears on a recording, and no credential.
package awsconfig

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// Config is empty if there are no such files.
type Config struct {
	// Regions has every profile, with its region if it sets one.
	Regions map[string]string
	// NamesRoots is set if any profile has a ca_bundle.
	NamesRoots bool
}

// Read finds the files as a program with this environment would.
func Read(env map[string]string) Config {
	c := Config{Regions: map[string]string{}}
	for _, path := range []string{
		cmp.Or(env["AWS_SHARED_CREDENTIALS_FILE"], filepath.Join(env["HOME"], ".aws", "credentials")),
		cmp.Or(env["AWS_CONFIG_FILE"], filepath.Join(env["HOME"], ".aws", "config")),
	} {
		// Reading a pipe would take its content from the provider.
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			text, _ := tflang.ReadText(path) // the provider reports a file that it cannot read
			c.add(string(text))
		}
	}
	return c
}

func (c *Config) add(text string) {
	profile := ""
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(line, "=")
		name = strings.TrimSpace(name)
		switch section, isSection := strings.CutPrefix(name, "["); {
		case isSection:
			section, _, _ = strings.Cut(section, "]")
			profile = strings.TrimSpace(strings.TrimPrefix(section, "profile "))
			if _, known := c.Regions[profile]; !known {
				c.Regions[profile] = ""
			}
		case name == "region" && profile != "":
			c.Regions[profile] = strings.TrimSpace(value)
		case name == "ca_bundle":
			c.NamesRoots = true
		}
	}
}
