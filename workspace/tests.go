package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// testFileName splits a test file's name into its stem and its dialect.
var testFileName = lazyregexp.New(`^([^.].*)\.(tf|tofu)test\.(?:hcl|json)$`)

var (
	testFileSchema = tflang.BlockSchema(map[string]int{"run": 1, "variables": 0})
	runSchema      = tflang.BlockSchema(map[string]int{"module": 0, "variables": 0})
)

// readTests adds what the test files bring to the root module: the modules that their runs
// call, the paths that they mention, and the values that they give to variables.
func (c *Config) readTests(root *module) error {
	if c.opts.Tests == "" {
		return nil
	}
	for _, dir := range []string{".", filepath.Clean(c.opts.Tests)} {
		entries, err := os.ReadDir(filepath.Join(c.Dir, dir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot read the tests: %w", err)
		}
		for _, entry := range entries {
			if err := c.readTestEntry(root, dir, entry.Name()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Config) readTestEntry(root *module, dir, name string) error {
	path := filepath.Join(c.Dir, dir, name)
	if tflang.IsAutoVarFile(name) && dir != "." {
		file, err := tflang.ReadVarFile(path)
		c.addGiven(file.Values)
		return err
	}
	m := testFileName.FindStringSubmatch(name)
	if m == nil || m[2] == "tofu" && !c.opts.Tofu {
		return nil
	}
	file, err := c.opts.readOptions().ParseFile(path)
	if err != nil {
		return err
	}
	root.ScanFile(file)
	root.tests = append(root.tests, textFile{name, file.Bytes})
	// This is the key under which Terraform looks for a run's module.
	key := "test." + strings.ReplaceAll(filepath.ToSlash(filepath.Join(dir, m[1])), "/", ".")
	c.readTestBlocks(root, key, file.Body, testFileSchema)
	return nil
}

func (c *Config) readTestBlocks(root *module, key string, body hcl.Body, s *hcl.BodySchema) {
	content, _, _ := body.PartialContent(s) // Terraform reports what is wrong with a test
	for _, block := range content.Blocks {
		attrs, _ := block.Body.JustAttributes()
		switch {
		case block.Type == "run":
			c.readTestBlocks(root, key+"."+block.Labels[0], block.Body, runSchema)
		case block.Type == "module" && attrs["source"] != nil:
			root.calls[key] = attrs
		case block.Type == "variables":
			for name, attr := range attrs {
				c.given = append(c.given, namedValue{name, tflang.Literal(attr.Expr)})
			}
		}
	}
}
