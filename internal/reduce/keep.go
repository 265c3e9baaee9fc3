package reduce

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/tflang"
)

// findKept sorts the paths of Input.Keep into files that are carried as they are, which it adds to the
// configuration's, and files that the example writes itself. A word that names no file in the copy is passed over.
func (c *config) findKept() {
	var starts []string
	for _, given := range c.in.Keep {
		name := path.Join(c.root, filepath.ToSlash(given))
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
	candidates := slices.Concat(c.files, c.namedVarFiles)
	modules := c.modules()
	c.kept = reach(starts, func(name string) []string {
		text := string(c.smallFile(name))
		return where(candidates, func(other string) bool { return scriptNames(text, other, modules) })
	})
	for name := range c.kept {
		c.files = append(c.files, name)
	}
	slices.Sort(c.files)
	c.files = slices.Compact(c.files)
}

// isRewritten reports whether the CLI reads the file by itself, so that the example has its content in another form.
func (c *config) isRewritten(name string) bool {
	dir, base := path.Dir(name), path.Base(name)
	return tflang.IsConfigFile(base) && slices.Contains(c.modules(), dir) || dir == c.root && tflang.IsAutoVarFile(base)
}

func (o *origin) isState(name string) bool { return o.onDisk(name) == filepath.Clean(o.in.State) }

// scriptNames reports whether a script has, as a word or a step of a path, the name of the file or of a folder
// between the file and its module.
func scriptNames(script, file string, modules []string) bool {
	for name := file; name != "." && !holdsModule(name, modules); name = path.Dir(name) {
		if hasWord(script, path.Base(name), name != file) {
			return true
		}
	}
	return false
}

func holdsModule(dir string, modules []string) bool {
	return slices.ContainsFunc(modules, func(module string) bool { _, ok := under(dir, module); return ok })
}

// hasWord reports whether name stands by itself in text. A folder does not count where a plain name follows it,
// since lib/a.sh says nothing of lib/b.sh.
func hasWord(text, name string, isFolder bool) bool {
	const ends = " \t\r\n\"'`=:;,|&<>(){}/\\"
	for at := 0; ; at += len(name) {
		i := strings.Index(text[at:], name)
		if i < 0 {
			return false
		}
		at += i
		rest := text[at+len(name):]
		if at > 0 && !strings.ContainsRune(ends, rune(text[at-1])) || rest != "" && !strings.ContainsAny(rest[:1], ends) {
			continue
		}
		below, _, _ := strings.Cut(rest, "\n")
		below, _, _ = strings.Cut(below, " ")
		if !isFolder || !strings.HasPrefix(below, "/") || strings.Trim(below, ends) == "" || strings.ContainsAny(below, "*?[$%") {
			return true
		}
	}
}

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
