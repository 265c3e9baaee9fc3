package minimize

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/terraform/mention"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/environ"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// neverCarried matches the names of what the example has no use for, or gets in another form.
var neverCarried = lazyregexp.New(`^(\.git|\.terraform|\.terraform\.lock\.hcl|terraform\.tfstate\.d)$|` +
	`\.(tf|tofu|tfvars)(\.json)?$|\.tfstate\.(.*backup|lock\.info)$`)

// otherFiles lists the files that the configuration might read.
func (o *origin) otherFiles() ([]string, error) {
	skip := append(o.varFiles(), filepath.Clean(o.in.State), filepath.Clean(o.in.Scratch),
		filepath.Join(o.in.Dir, "terraform.tfstate"), o.onDisk(path.Join(o.fetched, tflang.ManifestName)))
	var files []string
	var walk func(name string, above []fs.FileInfo) error
	walk = func(name string, above []fs.FileInfo) error {
		// Stat follows links, so that the example has files of its own.
		info, err := os.Stat(o.onDisk(name))
		switch {
		case err != nil || slices.Contains(skip, o.onDisk(name)):
			return nil
		case info.Mode().IsRegular():
			files = append(files, name)
			return nil
		case !info.IsDir() || slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
			return nil
		}
		entries, err := os.ReadDir(o.onDisk(name))
		for _, e := range entries {
			switch child := path.Join(name, e.Name()); {
			case !neverCarried.MatchString(e.Name()):
				err = errors.Join(err, walk(child, append(slices.Clip(above), info)))
			case strings.Contains(e.Name(), ".tfvars") && !tflang.IsAutoVarFile(e.Name()):
				o.namedVarFiles = append(o.namedVarFiles, child)
			}
		}
		return err
	}
	err := errors.Join(walk(".", nil), walk(o.fetched, nil))
	return files, err
}

// mentionedBy returns the files whose name, or the name of a directory below their module, is in a
// string of one of the blocks. It follows mentions through small files, as a script calls its helpers.
func (c *config) mentionedBy(blocks []*block) map[string]bool {
	var said mention.Mentions
	for _, b := range blocks {
		var body hcl.Body
		if b.syntax != nil {
			body = b.syntax.Body
		}
		said.ScanBlock(b.kind, body, b.src)
		if v, ok := c.values[b.name()]; ok && b.kind == "variable" {
			said.AddValue(v.Value)
		}
	}
	modules := c.modules()
	// Providers also take paths from the environment, such as KUBECONFIG.
	environment := map[string]bool{}
	for _, v := range environ.Overlay(c.in.Env).All() {
		environment[strings.ToLower(path.Join(c.root, filepath.ToSlash(v)))] = true
	}
	starts := where(c.files, func(name string) bool {
		return environment[strings.ToLower(name)] || slices.ContainsFunc(mention.NamesOf(name, modules), said.SpellsOut)
	})
	return mention.NewIndex(c.files, modules).Follow(starts, c.onDisk)
}

func (c *config) filesBesides(kept map[string]bool) (names []string) {
	for _, name := range c.files {
		if !kept[name] && !c.kept[name] {
			names = append(names, fileTag+name)
		}
	}
	return names
}

func (c *config) unmentionedFiles() []string { return c.filesBesides(c.mentionedBy(c.blocks)) }

// spareFiles leaves out the files that frozen blocks name: without its kubeconfig a provider falls back to another.
func (c *config) spareFiles() []string {
	return c.filesBesides(c.mentionedBy(where(c.blocks, func(b *block) bool { return c.frozen()[b.id] })))
}
