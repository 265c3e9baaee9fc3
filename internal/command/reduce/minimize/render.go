package minimize

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A tree is a candidate as files. Its paths use slashes and are relative to its own top.
type tree struct {
	// top is the directory of the user's copy that the tree starts at.
	top, root string
	texts     map[string][]byte
	// copies gives the place on disk of each file that is carried as it is.
	copies map[string]string
	// edited gives the content of those copies in which secrets were replaced.
	edited map[string][]byte
	// state is the state's key in texts, and workspace the directory that a named workspace needs even without one.
	state, workspace string
	withheld         []string
	secrets          []byte
	lines            int
	sum              [32]byte
}

func (c *config) render() *tree {
	if c.rendered != nil {
		return c.rendered
	}
	t := &tree{top: c.top(), texts: map[string][]byte{}, copies: map[string]string{}}
	c.rendered = t
	t.root = relative(t.top, c.root)
	for name, src := range c.renderModules() {
		t.texts[relative(t.top, name)] = src
		t.lines += countLines(src)
	}
	public := hclwrite.NewEmptyFile()
	private := hclwrite.NewEmptyFile()
	for _, name := range slices.Sorted(maps.Keys(c.values)) {
		switch v := c.values[name]; {
		case !c.has(id(c.root, "var", name)):
		case v.secret:
			t.withheld = append(t.withheld, name)
			private.Body().SetAttributeRaw(name, valueTokens(v.Value))
		default:
			public.Body().SetAttributeRaw(name, valueTokens(v.Value))
		}
	}
	t.secrets = private.Bytes()
	if src := public.Bytes(); len(src) > 0 {
		t.texts[path.Join(t.root, "terraform.tfvars")] = src
	}
	t.workspace = t.root
	if name := c.in.Workspace; name != "" && name != "default" {
		t.workspace = path.Join(t.root, "terraform.tfstate.d", name)
	}
	if len(c.state) > 0 {
		t.state = path.Join(t.workspace, "terraform.tfstate")
		t.texts[t.state] = c.renderState()
	}
	for _, name := range c.files {
		t.copies[relative(t.top, name)] = c.onDisk(name)
	}
	c.addPlaceholders(t)
	t.sum = t.checksum()
	return t
}

func (t *tree) checksum() [32]byte {
	// Maps print in the order of their keys.
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q", t.texts, t.copies, t.edited))
}

func (c *config) renderModules() map[string][]byte {
	byFile := map[string][]*block{}
	for _, b := range c.blocks {
		byFile[b.file] = append(byFile[b.file], b)
	}
	texts := map[string][]byte{}
	for name, blocks := range byFile {
		if blocks[0].syntax == nil {
			texts[name] = indented(joinJSON(blocks, 0))
		} else {
			texts[name] = joinNative(blocks)
		}
	}
	for _, dir := range c.modules() {
		names := where(slices.Sorted(maps.Keys(texts)), func(name string) bool { return path.Dir(name) == dir })
		native := where(names, func(name string) bool { return !tflang.IsJSON(name) && !tflang.IsOverride(name) })
		home := path.Join(dir, "main.tf")
		if len(native) > 0 && texts[home] == nil {
			home = native[0]
		}
		// A module that has nothing left still needs a file.
		if settings := c.settings(dir); settings != nil || len(names) == 0 {
			texts[home] = append(bytes.TrimSpace(slices.Concat(settings, []byte("\n"), texts[home])), '\n')
		}
	}
	return texts
}

func joinNative(blocks []*block) []byte {
	var out []byte
	for i, b := range blocks {
		switch {
		case i == 0:
			out = slices.Clone(b.src)
		case b.kind == "locals" && blocks[i-1].kind == "locals":
			out = append(bytes.TrimSuffix(out, []byte("}\n")), bytes.TrimPrefix(b.src, []byte("locals {\n"))...)
		default:
			out = append(append(out, '\n'), b.src...)
		}
	}
	return hclwrite.Format(out)
}

var climb = lazyregexp.New(`(\.\./)+`)

// top finds the lowest directory that holds every file, and that no relative path climbs out of on its way.
func (c *config) top() string {
	places := c.modules()
	for _, name := range c.files {
		places = append(places, path.Dir(name))
	}
	for _, b := range c.blocks {
		if b.kind == "module" || len(c.files) > 0 {
			for _, up := range climb.FindAll(b.src, -1) {
				places = append(places, path.Join(b.dir(), string(up)))
			}
		}
	}
	top := c.root
	for slices.ContainsFunc(places, func(place string) bool { _, ok := under(top, place); return !ok }) {
		top = path.Dir(top)
	}
	return top
}

func (t *tree) write(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, filepath.FromSlash(t.workspace)), 0o755); err != nil {
		return err
	}
	for name, src := range t.texts {
		mode := os.FileMode(0o644)
		if name == t.state {
			mode = 0o600
		}
		if err := create(filepath.Join(dir, filepath.FromSlash(name)), mode, bytes.NewReader(src)); err != nil {
			return err
		}
	}
	for name, from := range t.copies {
		if err := copyFile(from, filepath.Join(dir, filepath.FromSlash(name)), t.edited[name]); err != nil {
			return err
		}
	}
	return nil
}

// writeWithheld puts the secret values in a file in dir, and returns the var files that a run needs.
func (t *tree) writeWithheld(dir string) ([]string, error) {
	if len(t.withheld) == 0 {
		return nil, nil
	}
	name := filepath.Join(dir, "withheld.tfvars")
	return []string{name}, create(name, 0o600, bytes.NewReader(t.secrets))
}

// copyFile keeps a file's mode, and its content unless edited is given.
func copyFile(from, to string, edited []byte) error {
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	var content io.Reader = f
	if edited != nil {
		content = bytes.NewReader(edited)
	}
	return create(to, info.Mode().Perm()|0o600, content)
}

func create(name string, mode os.FileMode, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return disk.Create(name, mode, content)
}
