package terragrunt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

const (
	localBackend = "local"
	stateFile    = "terraform.tfstate"
	dataDir      = ".terraform"
	// overrideFile is named to be read last, so that its backend is the one that counts.
	overrideFile = "zzz_tfbisect_override.tf"
)

// A backend is a backend or cloud block.
type backend struct {
	kind  string // the label, or "cloud"
	block *hclwrite.Block
	// texts are the settings that are plain strings.
	texts map[string]string
}

func newBackend(kind string) *backend {
	return &backend{kind, hclwrite.NewBlock("backend", []string{kind}), map[string]string{}}
}

// settleBackend makes the root module in dir lead to the state that Terraform finds in the user's working directory.
func settleBackend(dir, home, working string) error {
	b, err := backendOf(dir)
	if err != nil {
		return err
	}
	if settings := filepath.Join(dir, settingsFile); disk.Exists(settings) {
		given, err := backendOf(dir, settingsFile)
		if err := errors.Join(err, os.Remove(settings)); err != nil {
			return err
		}
		if b.kind != given.kind {
			return fmt.Errorf("the remote_state of %s needs a generate attribute, "+
				"or a `backend %q {}` block in the module",
				home, given.kind)
		}
		copyAttributes(given.block, b.block)
		maps.Copy(b.texts, given.texts)
		if err := b.write(filepath.Join(dir, overrideFile)); err != nil {
			return err
		}
	}
	const selectedWorkspace = "environment"
	err = copyFile(filepath.Join(working, dataDir, selectedWorkspace), filepath.Join(dir, dataDir, selectedWorkspace))
	if b.kind == localBackend {
		b.anchor("path", stateFile, home, working)
		b.anchor("workspace_dir", stateFile+".d", home, working)
		return errors.Join(err, b.write(filepath.Join(dir, overrideFile)))
	}
	// Some backends are read only on the evidence of an earlier init, which must have been for this very state.
	if saved := filepath.Join(working, dataDir, stateFile); b.agreesWith(saved) {
		err = errors.Join(err, copyFile(saved, filepath.Join(dir, dataDir, stateFile)))
	}
	return err
}

// anchor makes a path absolute. What the unit's directory holds is copied over the working directory's in each run.
func (b *backend) anchor(name, otherwise, home, working string) {
	if b.block.Body().GetAttribute(name) != nil && b.texts[name] == "" {
		return // an expression, which only OpenTofu allows
	}
	path := cmp.Or(b.texts[name], otherwise)
	if filepath.IsLocal(path) && disk.Exists(filepath.Join(home, path)) {
		working = home
	}
	b.block.Body().SetAttributeValue(name, cty.StringVal(disk.Resolve(working, path)))
}

// agreesWith reports whether the file in which init saved its settings exists, and has those of b.
func (b *backend) agreesWith(savedFile string) bool {
	var saved struct {
		Backend struct{ Config map[string]json.RawMessage }
	}
	text, err := tflang.ReadText(savedFile)
	if err != nil || json.Unmarshal(text, &saved) != nil {
		return false
	}
	for name, want := range b.texts {
		var got string
		if json.Unmarshal(saved.Backend.Config[name], &got) == nil && want != "" && got != want {
			return false
		}
	}
	return true
}

func (b *backend) write(path string) error {
	file := hclwrite.NewEmptyFile()
	body := file.Body().AppendNewBlock("terraform", nil).Body()
	body.AppendBlock(b.block)
	body.AppendNewline()
	return disk.WritePrivate(path, file.Bytes())
}

// isolateBackend makes a root module in to that has only the backend of the one in from, and returns to.
func isolateBackend(from, to string) (string, error) {
	b, err := backendOf(from)
	if err != nil {
		return "", err
	}
	if err := b.write(filepath.Join(to, "main.tf")); err != nil || !disk.Exists(filepath.Join(from, dataDir)) {
		return to, err
	}
	return to, os.Rename(filepath.Join(from, dataDir), filepath.Join(to, dataDir))
}

// backendOf returns the backend that counts in a root module or in only some of its files, or else a local one.
func backendOf(dir string, only ...string) (*backend, error) {
	m, err := tflang.ReadModule(dir, tflang.ReadOptions{Dialect: tflang.Tofu, Only: only})
	if err != nil {
		return nil, err
	}
	blocks := m.Settings("backend", "cloud")
	if len(blocks) == 0 {
		return newBackend(localBackend), nil
	}
	return readBackend(blocks[len(blocks)-1]), nil // the overrides come last
}

func readBackend(block *tflang.Block) *backend {
	b := &backend{tflang.BackendType(block), hclwrite.NewBlock(block.Type, block.Labels), map[string]string{}}
	for name, attr := range block.Attributes() {
		if value := tflang.Literal(attr.Expr); value.IsWhollyKnown() {
			b.texts[name], _ = tflang.AsString(value)
			b.block.Body().SetAttributeValue(name, value)
		}
	}
	// Native syntax is kept as it is written, with its nested blocks and expressions.
	if file, diags := hclwrite.ParseConfig(block.File.Bytes, "", hcl.InitialPos); !diags.HasErrors() {
		for _, settings := range file.Body().Blocks() {
			if found := settings.Body().FirstMatchingBlock(block.Type, block.Labels); found != nil &&
				settings.Type() == "terraform" {
				b.block = oneSettingPerLine(found)
			}
		}
	}
	return b
}

// oneSettingPerLine copies a block into a form that can take more attributes, which one like `backend "s3" {}` cannot.
func oneSettingPerLine(block *hclwrite.Block) *hclwrite.Block {
	copied := hclwrite.NewBlock(block.Type(), block.Labels())
	copyAttributes(block, copied)
	for _, nested := range block.Body().Blocks() {
		copied.Body().AppendBlock(oneSettingPerLine(nested))
	}
	return copied
}

func copyAttributes(from, to *hclwrite.Block) {
	attributes := from.Body().Attributes()
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		to.Body().SetAttributeRaw(name, attributes[name].Expr().BuildTokens(nil))
	}
}
