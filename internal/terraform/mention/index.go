package mention

import (
	"path"
	"slices"
	"strings"
)

// An Index finds the files that a text names, in a time that does not grow with their number.
// Letter case is ignored, as on Windows and macOS.
type Index struct {
	// files and directories are keyed by base name; a directory stands for all the files below it.
	files, directories map[string][]string
	// odd are the names that are more than one word, such as those with a space.
	odd map[string]bool
}

// NewIndex indexes the files under their NamesOf.
func NewIndex(files, modules []string) *Index {
	x := &Index{files: map[string][]string{}, directories: map[string][]string{}, odd: map[string]bool{}}
	add := func(to map[string][]string, name, file string) {
		base := strings.ToLower(name)
		to[base] = append(to[base], file)
		if strings.ContainsFunc(base, isWordEnd) {
			x.odd[base] = true
		}
	}
	for _, file := range files {
		names := NamesOf(file, modules)
		add(x.files, names[0], file)
		for _, directory := range names[1:] {
			add(x.directories, directory, file)
		}
	}
	return x
}

// NamesOf lists the base names by which a file may be meant: its own, and those of the directories between it and the
// nearest one that holds a module. All paths are relative, with slashes.
func NamesOf(file string, modules []string) []string {
	names := []string{path.Base(file)}
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if slices.ContainsFunc(modules, func(module string) bool { return strings.HasPrefix(module+"/", dir+"/") }) {
			break
		}
		names = append(names, path.Base(dir))
	}
	return names
}

// take returns the files that text names, by their own name or that of a whole directory. Each name is found only once.
func (x *Index) take(text string) []string {
	text = strings.ToLower(strings.ReplaceAll(text, `\`, "/"))
	words := pathWords(text)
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
		startsWord := before == "" || isWordEnd(rune(before[len(before)-1]))
		endsWord := rest == "" || isWordEnd(rune(rest[0]))
		if !startsWord || !endsWord {
			continue
		}
		if end := strings.IndexAny(rest, " \t\r\n"); end >= 0 {
			rest = rest[:end]
		}
		if !strings.HasPrefix(rest, "/") || len(pathWords(rest)) == 0 || strings.ContainsAny(rest, "*?[$%") {
			return true
		}
	}
}

// Follow returns the starts and the files that they name, directly or through each other. It uses up the index.
func (x *Index) Follow(starts []string, onDisk func(file string) string) map[string]bool {
	found := map[string]bool{}
	for pending := slices.Clone(starts); len(pending) > 0; pending = pending[1:] {
		if file := pending[0]; !found[file] {
			found[file] = true
			pending = append(pending, x.take(smallFile(onDisk(file)))...)
		}
	}
	return found
}
