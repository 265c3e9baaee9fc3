package mention

import (
	"bufio"
	"bytes"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// Reach is what a run could read in a module's directory, judged by text alone. It errs on the side of reading.
type Reach struct {
	words    map[string]bool // each may be a step of a path; in lower case
	patterns map[string]bool // words that are partly computed, with * for those parts
	AnyFile  bool            // a path takes in a whole module's directory, or its first step is computed
	Programs bool            // a program runs, which can read whatever it likes
}

// programArguments name the arguments and blocks by which providers and provisioners run a program.
var programArguments = []string{
	"command", "exec", "interpreter", "lifecycle_commands", "postrender", "program", "provisioner",
}

var (
	// computed matches an interpolation, a wildcard, a verb of format() and a shell's variable.
	computed = lazyregexp.New(`(\x00|[*?]|\[[^\]]*\]|%[-+#\d.\[\]]*[a-z]|\$\w*)+`)
	// anchored matches a path that starts at a module's directory, and captures what follows its dots and slashes.
	anchored = lazyregexp.New(`(?:[\x01\x02]|^\.\.?(?:/|$))(?:/|\.\.?/|\.\.?$)*([^/\s]*)`)
)

// addSketch takes a string that may be a path.
func (r *Reach) addSketch(s string) {
	s = strings.ReplaceAll(s, `\`, "/")
	for _, m := range anchored.FindAllStringSubmatch(s, -1) {
		r.AnyFile = r.AnyFile || computed.ReplaceAllString(m[1], "") == ""
	}
	for _, word := range pathWords(strings.NewReplacer(MarkModule, "/", MarkRoot, "/").Replace(s)) {
		r.addWord(word)
		if pattern := computed.ReplaceAllString(word, "*"); strings.Contains(pattern, "*") && pattern != "*" {
			r.patterns = with(r.patterns, pattern)
		}
	}
}

// AddText takes text in which only names that are written out count.
func (r *Reach) AddText(text string) {
	for _, word := range pathWords(text) {
		r.addWord(word)
	}
}

// AddValue takes the known strings and numbers in a variable's value, and its keys.
func (r *Reach) AddValue(value cty.Value) {
	if text, ok := tflang.AsString(value); ok {
		r.addSketch(text)
	}
	if value.IsNull() || !value.IsKnown() || !value.CanIterateElements() {
		return
	}
	for key, item := range value.Elements() {
		if value.Type().IsObjectType() || value.Type().IsMapType() {
			r.AddText(key.AsString())
		}
		r.AddValue(item)
	}
}

func (r *Reach) addWord(word string) { r.words = with(r.words, word) }

func with(set map[string]bool, member string) map[string]bool {
	if set == nil {
		set = map[string]bool{}
	}
	set[member] = true
	return set
}

// Merge adds all that other reaches.
func (r *Reach) Merge(other Reach) {
	for word := range other.words {
		r.addWord(word)
	}
	for pattern := range other.patterns {
		r.patterns = with(r.patterns, pattern)
	}
	r.AnyFile = r.AnyFile || other.AnyFile
	r.Programs = r.Programs || other.Programs
}

// SpellsOut reports whether every word of a file's name is written somewhere.
func (r *Reach) SpellsOut(name string) bool {
	return !slices.ContainsFunc(pathWords(name), func(word string) bool { return !r.words[word] })
}

// MayRead reports whether a run could read the entry of a module's directory that has this name.
func (r *Reach) MayRead(name string) bool {
	if r.AnyFile || r.Programs || r.SpellsOut(name) {
		return true
	}
	for pattern := range r.patterns {
		if ok, _ := path.Match(pattern, strings.ToLower(name)); ok {
			return true
		}
	}
	return false
}

// AddNamedFiles adds the words in each of the files that is named, as a script names its helpers and a YAML file a
// directory. A file also counts as named if the first directory on the way to it from one of the modules is.
func (r *Reach) AddNamedFiles(files, modules []string) {
	isNamed := func(file string) bool {
		return r.SpellsOut(filepath.Base(file)) || slices.ContainsFunc(modules, func(dir string) bool {
			rest, ok := strings.CutPrefix(file, dir+string(filepath.Separator))
			first, _, _ := strings.Cut(rest, string(filepath.Separator))
			return ok && r.SpellsOut(first)
		})
	}
	for before := 0; before != len(files); {
		before = len(files)
		files = slices.DeleteFunc(files, func(file string) bool {
			if !isNamed(file) {
				return false
			}
			r.AddText(smallFile(file))
			return true
		})
	}
}

// AddStreamed adds those words of a large text that are part of one of the names.
func (r *Reach) AddStreamed(text io.Reader, names []string) error {
	var wanted Reach
	wanted.AddText(strings.Join(names, " "))
	scanner := bufio.NewScanner(text)
	scanner.Split(scanPathWords)
	for scanner.Scan() {
		if word := bytes.ToLower(scanner.Bytes()); wanted.words[string(word)] {
			r.addWord(string(word))
		}
	}
	return scanner.Err()
}

// scanPathWords splits as pathWords does, but cuts up a word that is too long for a file's name.
func scanPathWords(data []byte, atEOF bool) (advance int, word []byte, err error) {
	if end := bytes.IndexFunc(data, isWordEnd); end >= 0 {
		return end + 1, data[:end], nil
	}
	if len(data) > 0 && (atEOF || len(data) > 1024) {
		return len(data), data, nil
	}
	return 0, nil, nil
}
