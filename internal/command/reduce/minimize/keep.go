package minimize

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/mention"
	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// findKept sorts the paths of Input.Keep into files that are carried as they are, which it adds to the
// configuration's, and files that the example writes itself. A word that names no file in the copy is passed over.
func (c *config) findKept() {
	candidates := slices.Concat(c.files, c.namedVarFiles)
	known := slices.Clone(candidates)
	for _, b := range c.blocks {
		known = append(known, b.file)
	}
	var starts []string
	for _, given := range c.in.Keep {
		name := asListed(path.Join(c.root, filepath.ToSlash(given)), known)
		if _, holdsRoot := under(name, c.root); filepath.IsAbs(given) || !filepath.IsLocal(name) || holdsRoot {
			continue
		}
		info, err := os.Stat(c.onDisk(name))
		switch {
		case err != nil:
		case info.IsDir():
			starts = append(starts, where(c.files, func(file string) bool { _, ok := under(name, file); return ok })...)
		case c.isRewritten(name):
			c.placeholders = append(c.placeholders, name)
		case !c.isState(name):
			starts = append(starts, name)
		}
	}
	c.kept = mention.NewIndex(candidates, c.modules()).Follow(starts, c.onDisk)
	for name := range c.kept {
		c.files = append(c.files, name)
	}
	slices.Sort(c.files)
	c.files = slices.Compact(c.files)
}

// isRewritten reports whether the CLI reads the file by itself, so that the example has its content in another form.
func (c *config) isRewritten(name string) bool {
	dir := path.Dir(name)
	base := path.Base(name)
	return tflang.IsConfigFile(base) && slices.Contains(c.modules(), dir) || dir == c.root && tflang.IsAutoVarFile(base)
}

func (o *origin) isState(name string) bool { return o.onDisk(name) == filepath.Clean(o.in.State) }

// addPlaceholders gives each kept file that has nothing left an empty body, so that it still exists.
func (c *config) addPlaceholders(t *tree) {
	for _, name := range c.placeholders {
		if key := relative(t.top, name); t.texts[key] == nil && slices.Contains(c.modules(), path.Dir(name)) {
			t.texts[key] = []byte{}
			if tflang.IsJSON(name) {
				t.texts[key] = []byte("{}\n")
			}
		}
	}
}

// asListed returns the file or directory among the paths of files that a file system which ignores case means by name.
func asListed(name string, files []string) string {
	listed := name
	for _, file := range files {
		if len(file) < len(name) || len(file) > len(name) && file[len(name)] != '/' {
			continue
		}
		if start := file[:len(name)]; start == name {
			return name
		} else if strings.EqualFold(start, name) {
			listed = start
		}
	}
	return listed
}
