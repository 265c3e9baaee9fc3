package issue

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/words"
)

// arguments lists those of a declaration that are expressions.
func (d declaration) arguments() []tflang.Argument {
	switch {
	case d.block != nil:
		return tflang.ArgumentsIn(d.block)
	case d.kind == "locals":
		return []tflang.Argument{{Attribute: d.attribute}}
	}
	return nil
}

// references lists the names of the declarations that d refers to.
func (d declaration) references() (names []string) {
	for _, argument := range d.arguments() {
		for _, reference := range argument.References() {
			ownData := d.kind == "check" && reference.RootName() == "data" // a check block has data sources of its own
			if !ownData {
				names = append(names, reference.Name)
			}
		}
	}
	return names
}

// missingReferences names what is referred to and not declared. A root module's variables can be declared for it.
func (c *config) missingReferences() []string {
	type key struct{ module, name string }
	declared := map[key]bool{}
	missing := map[string]bool{}
	for _, d := range c.declarations {
		declared[key{d.module, d.name}] = true
	}
	for _, d := range c.declarations {
		for _, name := range d.references() {
			switch {
			case declared[key{d.module, name}] || slices.Contains(c.brokenNames, name):
			case d.module != rootModule:
				missing[name+" in "+d.module] = true
			case !strings.HasPrefix(name, "var."):
				missing[name] = true
			}
		}
	}
	if len(missing) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(missing))
	return []string{"what the configuration refers to and does not declare: " + words.List(names)}
}

// placeDataFiles adds the pasted files that the configuration reads, and names those that were not pasted.
func (c *config) placeDataFiles(pasted []pastedFile, said *notes) (missing []string) {
	lacking := map[string]bool{}
	for _, d := range c.declarations {
		for _, name := range d.filesRead() {
			i := slices.IndexFunc(pasted, func(f pastedFile) bool { return path.Base(f.name) == path.Base(name) })
			if _, placed := c.extra[name]; placed {
				continue
			}
			if i < 0 || name != below(name) || strings.HasPrefix(name, "~") || !isDataFile(name) {
				lacking[fmt.Sprintf("%.100q", name)] = true
				continue
			}
			c.extra[name] = pasted[i].content
			said.add("The file %s was taken from line %d.", name, pasted[i].line)
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	return []string{"the files that it reads, which must be pasted under their names and lie in its directory: " +
		words.List(slices.Sorted(maps.Keys(lacking)))}
}

// isDataFile reports whether Terraform would read a file only when it is asked to.
func isDataFile(name string) bool {
	return !strings.HasPrefix(name, ".") && !tflang.IsConfigFile(path.Base(name)) && !tflang.IsAutoVarFile(name)
}

// filesRead lists the paths, from the root module, that d is certain to read.
func (d declaration) filesRead() (names []string) {
	for _, argument := range d.arguments() {
		for _, read := range argument.FilesRead(d.module) {
			names = append(names, read.Path)
		}
	}
	slices.Sort(names)
	return names
}
