package workspace

import (
	"bufio"
	"bytes"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// reach is what a run could read in a module's directory, judged by text alone. It errs on the side of reading.
type reach struct {
	words    map[string]bool // each may be a step of a path; in lower case
	patterns map[string]bool // words that are partly computed, with * for those parts
	anyFile  bool            // a path takes in a whole module's directory, or its first step is computed
	programs bool            // a program runs, which can read whatever it likes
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
func (r *reach) addSketch(s string) {
	s = strings.ReplaceAll(s, `\`, "/")
	for _, m := range anchored.FindAllStringSubmatch(s, -1) {
		r.anyFile = r.anyFile || computed.ReplaceAllString(m[1], "") == ""
	}
	for _, word := range tflang.PathWords(strings.NewReplacer(markModule, "/", markRoot, "/").Replace(s)) {
		r.addWord(word)
		if pattern := computed.ReplaceAllString(word, "*"); strings.Contains(pattern, "*") && pattern != "*" {
			r.patterns = with(r.patterns, pattern)
		}
	}
}

// addText takes text in which only names that are written out count.
func (r *reach) addText(text string) {
	for _, word := range tflang.PathWords(text) {
		r.addWord(word)
	}
}

func (r *reach) addWord(word string) { r.words = with(r.words, word) }

func with(set map[string]bool, member string) map[string]bool {
	if set == nil {
		set = map[string]bool{}
	}
	set[member] = true
	return set
}

func (r *reach) merge(other reach) {
	for word := range other.words {
		r.addWord(word)
	}
	for pattern := range other.patterns {
		r.patterns = with(r.patterns, pattern)
	}
	r.anyFile = r.anyFile || other.anyFile
	r.programs = r.programs || other.programs
}

// spellsOut reports whether every word of a file's name is written somewhere.
func (r *reach) spellsOut(name string) bool {
	return !slices.ContainsFunc(tflang.PathWords(name), func(word string) bool { return !r.words[word] })
}

// mayRead reports whether a run could read the entry of a module's directory that has this name.
func (r *reach) mayRead(name string) bool {
	if r.anyFile || r.programs || r.spellsOut(name) {
		return true
	}
	for pattern := range r.patterns {
		if ok, _ := path.Match(pattern, strings.ToLower(name)); ok {
			return true
		}
	}
	return false
}

func (r *reach) usesGit() bool {
	return r.words[gitDirName] || r.programs && (r.words["git"] || r.words["git.exe"])
}

// maxNamedFile is the size up to which a file is searched for the names of others.
const maxNamedFile = 1 << 20

// addNamedFiles adds the words in each of the files that is named, as a script names its helpers and a YAML file a
// directory. byFolder also counts a file as named if the first directory on the way to it from a module is.
func (r *reach) addNamedFiles(files []string, modules []*module, byFolder bool) {
	isNamed := func(file string) bool {
		return r.spellsOut(filepath.Base(file)) || byFolder && slices.ContainsFunc(modules, func(m *module) bool {
			rest, ok := strings.CutPrefix(file, m.dir+string(filepath.Separator))
			first, _, _ := strings.Cut(rest, string(filepath.Separator))
			return ok && r.spellsOut(first)
		})
	}
	for before := 0; before != len(files); {
		before = len(files)
		files = slices.DeleteFunc(files, func(file string) bool {
			if !isNamed(file) {
				return false
			}
			if info, err := os.Stat(file); err == nil && info.Size() <= maxNamedFile {
				text, _ := os.ReadFile(file)
				r.addText(string(text))
			}
			return true
		})
	}
}

// addStreamed adds those words of a large text that are part of one of the names.
func (r *reach) addStreamed(text io.Reader, names []string) error {
	var wanted reach
	wanted.addText(strings.Join(names, " "))
	scanner := bufio.NewScanner(text)
	scanner.Split(scanPathWords)
	for scanner.Scan() {
		if word := bytes.ToLower(scanner.Bytes()); wanted.words[string(word)] {
			r.addWord(string(word))
		}
	}
	return scanner.Err()
}

// scanPathWords splits as tflang.PathWords does, but cuts up a word that is too long for a file's name.
func scanPathWords(data []byte, atEOF bool) (advance int, word []byte, err error) {
	if end := bytes.IndexFunc(data, tflang.IsWordEnd); end >= 0 {
		return end + 1, data[:end], nil
	}
	if len(data) > 0 && (atEOF || len(data) > 1024) {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// reachOf gathers what the modules, the variables and the scripts give away.
func (c *Config) reachOf(root *call) *reach {
	r := &reach{programs: len(c.opts.Scripts) > 0}
	for _, n := range root.all() {
		own := n.mod.reach
		if n.isDownloaded() { // its path.module is in a package, which is copied whole
			own.anyFile = own.anyFile && n.mod.usesRoot
		}
		r.merge(own)
		if slices.Contains(n.mod.localNames(), "git") { // a provider that reads repositories
			r.addWord(gitDirName)
		}
		if n.isLocal() {
			r.addText(n.source)
		}
	}
	for value := range maps.Values(c.values) {
		eachLeaf(value, nil, func(keys []string, text string) {
			r.addSketch(text)
			r.addText(strings.Join(keys, " "))
		})
	}
	r.addText(c.Workspace + " " + strings.Join(c.opts.Scripts, " "))
	return r
}
