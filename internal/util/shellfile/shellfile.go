// Package shellfile finds the files that a shell command names, so that an edit to one of them can be noticed.
package shellfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A File is a regular file that a command names.
type File struct {
	Path string `json:"path"`
	Sum  string `json:"sha256"`
	// Program is set if the command runs it. Any other may be one that the command writes.
	Program bool `json:"program,omitempty"`
}

const (
	// maxScript is the size up to which a program is looked through for the scripts that it names.
	maxScript = 1 << 20
	maxFiles  = 200
)

// Named returns the files that a command names, and the scripts that those name in turn.
// A relative name is looked for in each of dirs. Of the programs on PATH, only the command's own scripts count.
func Named(command string, dirs ...string) []File {
	var files []File
	var follow func(text string, dirs []string, nested bool)
	follow = func(text string, dirs []string, nested bool) {
		for _, w := range wordsOf(text) {
			for _, path := range w.paths(dirs, nested) {
				known := slices.ContainsFunc(files, func(f File) bool { return f.Path == path })
				if known || len(files) == maxFiles {
					continue
				}
				script, program := examine(path, w.run)
				if nested && script == "" {
					continue
				}
				files = append(files, File{Path: path, Sum: Sum(path), Program: program})
				script = ownDirectory.ReplaceAllString(script, ".")
				follow(script, append(slices.Clip(dirs), filepath.Dir(path)), true)
			}
		}
	}
	follow(command, dirs, false)
	return files
}

// Digest sums up the files that a command names by absolute paths. It is empty if there are none.
func Digest(command string) string {
	var sums strings.Builder
	for _, file := range Named(command) {
		sums.WriteString(file.Sum)
	}
	return sums.String()
}

// Sum returns a file's SHA-256 in hex, or "" if it cannot be read.
func Sum(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	if _, err := io.CopyN(hash, file, info.Size()); err != nil { // the files in /proc have no size, and some no end
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// A word may be the name of a file.
type word struct {
	text string
	// run is set if it follows an interpreter, and first if it begins the text.
	run, first bool
}

var (
	// token matches an output's redirection with its file, or else a word.
	token = lazyregexp.New(`>[>|&]?\s*(?:"[^"]*"|'[^']*'|[^\s;&|()])*|` +
		`(?:"[^"\n]*"|'[^'\n]*'|\\ |[^\s;&|<>()'"` + "`" + `])+`)
	interpreter = lazyregexp.New(`^(\.|source|(ba|da|k|z)?sh|python[\d.]*|ruby|perl|node|pwsh|powershell)(\.exe)?$`)
	scriptName  = lazyregexp.New(`(?i)\.((ba|z)?sh|py|rb|pl|[mc]?js|ts|go|ps1|cmd|bat)$`)
	// ownDirectory matches the ways in which a script names the directory that it is in.
	ownDirectory = lazyregexp.New(`\$\(dirname [^)]*\)|\$\{(0|BASH_SOURCE(\[0\])?)%/\*\}`)
	unquote      = strings.NewReplacer(`"`, "", "'", "", `\ `, " ")
)

// wordsOf reads no more of the shell's language than it takes to find names. It gives a quoted text both
// whole and in its parts, as it may be a path with spaces or another command.
func wordsOf(text string) (words []word) {
	run := false
	for i, raw := range token.FindAllString(text, -1) {
		if strings.HasPrefix(raw, ">") {
			continue
		}
		plain := unquote.Replace(raw)
		words = append(words, word{text: plain, run: run, first: i == 0})
		if _, value, assigns := strings.Cut(plain, "="); assigns {
			words = append(words, word{text: value})
		}
		if plain != raw {
			words = append(words, wordsOf(plain)...)
		}
		run = interpreter.MatchString(filepath.Base(plain)) || run && strings.HasPrefix(plain, "-")
	}
	return words
}

// paths returns the regular files that the word may mean.
func (w word) paths(dirs []string, nested bool) (paths []string) {
	name := os.ExpandEnv(w.text)
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		home, _ := os.UserHomeDir()
		name = filepath.Join(home, rest)
	}
	if filepath.IsAbs(name) {
		paths = append(paths, filepath.Clean(name))
	}
	// In a script, /lib.sh may be what is left of "$here/lib.sh".
	if !filepath.IsAbs(name) || nested {
		for _, dir := range dirs {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	if w.first && !nested && filepath.Base(name) == name && !isTerraform(name) {
		if path, err := exec.LookPath(name); err == nil && startsAsScript(path) {
			paths = append(paths, path)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.Mode().IsRegular()
	})
}

// isTerraform reports whether a name is one that a sandbox has its own program for.
func isTerraform(name string) bool { return name == "terraform" || name == "tofu" }

func startsAsScript(path string) bool {
	script, _ := examine(path, false)
	return strings.HasPrefix(script, "#!")
}

// examine tells whether a file is a program, and returns its text if it is a script.
func examine(path string, run bool) (script string, program bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	program = run || info.Mode()&0o111 != 0 || scriptName.MatchString(path)
	if info.Size() == 0 || info.Size() > maxScript {
		return "", program
	}
	text, _ := os.ReadFile(path)
	program = program || bytes.HasPrefix(text, []byte("#!"))
	if !program || bytes.IndexByte(text, 0) >= 0 {
		return "", program
	}
	return string(text), true
}
