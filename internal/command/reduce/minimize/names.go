package minimize

import (
	"path"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

// A nameIndex finds the files that a text names, in a time that does not grow with their number.
// Letter case is ignored, as on Windows and macOS.
type nameIndex struct {
	// files and directories are keyed by base name; a directory stands for all the files below it.
	files, directories map[string][]string
	// odd are the names that are more than one word, such as those with a space.
	odd map[string]bool
}

// indexNames indexes the files, and the directories that lie between each and the nearest directory that holds a
// module.
func indexNames(files, modules []string) *nameIndex {
	x := &nameIndex{files: map[string][]string{}, directories: map[string][]string{}, odd: map[string]bool{}}
	add := func(to map[string][]string, name, file string) {
		base := strings.ToLower(path.Base(name))
		to[base] = append(to[base], file)
		if strings.ContainsFunc(base, tflang.IsWordEnd) {
			x.odd[base] = true
		}
	}
	for _, file := range files {
		add(x.files, file, file)
		for dir := path.Dir(file); dir != "." && !holdsModule(dir, modules); dir = path.Dir(dir) {
			add(x.directories, dir, file)
		}
	}
	return x
}

func holdsModule(dir string, modules []string) bool {
	return slices.ContainsFunc(modules, func(module string) bool { _, ok := under(dir, module); return ok })
}

// take returns the files that text names, by their own name or that of a whole directory. Each name is found only once.
func (x *nameIndex) take(text string) []string {
	text = strings.ToLower(strings.ReplaceAll(text, `\`, "/"))
	words := tflang.PathWords(text)
	for name := range x.odd {
		if strings.Contains(text, name) {
			words = append(words, name)
		}
	}
	slices.Sort(words)
	var found []string
	for _, word := range slices.Compact(words) {
		found = append(found, x.files[word]...)
		delete(x.files, word)
		if x.directories[word] != nil && namesWholeDir(text, word) {
			found = append(found, x.directories[word]...)
			delete(x.directories, word)
		}
	}
	return found
}

// namesWholeDir reports whether text has name with no plain name below it: lib and lib/*.sh take in lib/b.sh,
// and lib/a.sh does not.
func namesWholeDir(text, name string) bool {
	for {
		before, rest, found := strings.Cut(text, name)
		if !found {
			return false
		}
		text = rest
		startsWord := before == "" || tflang.IsWordEnd(rune(before[len(before)-1]))
		endsWord := rest == "" || tflang.IsWordEnd(rune(rest[0]))
		if !startsWord || !endsWord {
			continue
		}
		if end := strings.IndexAny(rest, " \t\r\n"); end >= 0 {
			rest = rest[:end]
		}
		if !strings.HasPrefix(rest, "/") || len(tflang.PathWords(rest)) == 0 || strings.ContainsAny(rest, "*?[$%") {
			return true
		}
	}
}

// withNamed returns the starts and the candidates that they name, directly or through each other.
func (c *config) withNamed(starts, candidates []string) map[string]bool {
	index := indexNames(candidates, c.modules())
	return reach(starts, func(name string) []string { return index.take(string(c.smallFile(name))) })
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
