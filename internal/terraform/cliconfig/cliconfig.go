// Package cliconfig reads the parts of the user's Terraform or OpenTofu CLI
// configuration that say where providers come from and how to sign in there.
package cliconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/hashicorp/hcl"
	"github.com/hashicorp/hcl/hcl/ast"
	"github.com/hashicorp/hcl/hcl/parser"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	svchost "github.com/hashicorp/terraform-svchost"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/environ"
)

// Config is the merged CLI configuration. The zero value is an empty one.
type Config struct {
	// Tofu says whether this is OpenTofu's configuration.
	Tofu bool
	// Methods are those of the provider_installation block, in order.
	Methods []Method
	// ImpliedMirrors are the user's and the system's plugin directories, which apply when there are no Methods.
	ImpliedMirrors []string
	// DevOverrides gives directories as written; a relative one starts where the CLI runs.
	DevOverrides map[tfaddr.Provider]string
	// PluginCacheDir is where init keeps the providers of all configurations, or "". It may be relative too.
	PluginCacheDir string

	// Env is the environment that the configuration was read in.
	Env environ.Overlay

	dir      string
	tokens   map[svchost.Hostname]string
	services map[svchost.Hostname]map[string]string
	helper   *helper
}

// Load reads the files that Terraform, or OpenTofu if tofu is set, would read. Missing files are no error.
func Load(tofu bool, env environ.Overlay) (*Config, error) {
	c := &Config{
		Tofu:         tofu,
		DevOverrides: map[tfaddr.Provider]string{},
		dir:          configDir(tofu, env),
		Env:          env,
		tokens:       map[svchost.Hostname]string{},
		services:     map[svchost.Hostname]map[string]string{},
	}
	c.PluginCacheDir = env.Get("TF_PLUGIN_CACHE_DIR")
	c.ImpliedMirrors = impliedMirrors(c.dir, tofu, env)
	for _, path := range configFiles(c.dir, tofu, env) {
		if err := c.read(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("cannot read the CLI configuration %s: %w; "+
				"correct it, or point TF_CLI_CONFIG_FILE at another", path, err)
		}
	}
	return c, nil
}

func (c *Config) read(path string) (err error) {
	// HCL 1 panics on some malformed input instead of returning an error.
	defer func() {
		if recover() != nil {
			err = errors.New("it is malformed")
		}
	}()
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return err
	}
	file, err := hcl.ParseBytes(data)
	if at := (*parser.PosError)(nil); errors.As(err, &at) {
		// The parser's own words quote the text, which may be a token.
		return fmt.Errorf("syntax error at line %d, column %d", at.Pos.Line, at.Pos.Column)
	} else if err != nil {
		return err
	}
	root, ok := file.Node.(*ast.ObjectList)
	if !ok {
		return errors.New("it is not a list of settings")
	}
	return errors.Join(c.readCredentials(root), c.readInstallation(root), c.readPluginCacheDir(root))
}

// readPluginCacheDir yields to the environment and to earlier files.
func (c *Config) readPluginCacheDir(root *ast.ObjectList) error {
	var settings struct {
		Dir string `hcl:"plugin_cache_dir"`
	}
	if err := hcl.DecodeObject(&settings, root); err != nil {
		return errors.New("plugin_cache_dir is not a path in quotes")
	}
	c.PluginCacheDir = cmp.Or(c.PluginCacheDir, os.Expand(settings.Dir, c.Env.Get))
	return nil
}

func (c *Config) defaultHost() svchost.Hostname {
	if c.Tofu {
		return tflang.TofuHost
	}
	return tflang.TerraformHost
}
