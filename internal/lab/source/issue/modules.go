package issue

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// calledDirs returns the directories, of those in the files' names, that some module block calls.
func calledDirs(blocks []snippet) map[string]bool {
	dirs := map[string]bool{}
	called := map[string]bool{}
	for _, s := range blocks {
		dirs[s.dir()] = true
	}
	for _, s := range blocks {
		if s.block == nil || s.block.Type != "module" {
			continue
		}
		if dir := calledDir(s, dirs); dir != "" {
			called[dir] = true
		}
	}
	return called
}

// calledDir finds the directory that a module block's source means, or returns "". Reporters
// shorten paths, so one that ends in the same way will do if there is no other.
func calledDir(call snippet, dirs map[string]bool) string {
	source, local := tflang.LocalSource(call.argument("source"))
	if !local {
		return ""
	}
	if exact := below(path.Join(call.dir(), source)); dirs[exact] && exact != rootModule && exact != call.dir() {
		return exact
	}
	alike := slices.DeleteFunc(slices.Collect(maps.Keys(dirs)), func(dir string) bool {
		return dir == rootModule || dir == call.dir() || path.Base(dir) != path.Base(source)
	})
	if len(alike) != 1 {
		return ""
	}
	return alike[0]
}

// placeModules points each module block at the files that were pasted for it, and names those that have none.
func (c *config) placeModules(said *notes) (missing []string) {
	dirs := map[string]bool{}
	for _, d := range c.declarations {
		dirs[d.module] = true
	}
	for i, d := range c.declarations {
		if d.kind != "module" {
			continue
		}
		dir := calledDir(d.snippet, dirs)
		if dir == "" {
			missing = append(missing, fmt.Sprintf("the files of %s (line %d), as none are fetched: paste each under a "+
				"name such as modules/%s/main.tf, and make that directory the source",
				d.name, d.at.number, d.block.Labels[0]))
			continue
		}
		source := "./" + dir
		if d.module != rootModule {
			source = strings.Repeat("../", strings.Count(d.module, "/")+1) + dir
		}
		c.declarations[i] = d.edited([]string{"source"}, fmt.Sprintf("source = %q", source))
		said.add("The files under %s were taken for %s.", dir, d.name)
	}
	return missing
}
