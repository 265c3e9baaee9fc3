// Package shellfile finds the files that a shell command names, so that an edit to one of them can be noticed.
package shellfile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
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
// A relative name is looked for in each of dirs, and in each directory that the command changes to.
func Named(command string, dirs ...string) []File {
	files, _ := Find(command, dirs...)
	return files
}

// Find is Named, and also returns the programs that only running the command would find, as they are written.
func Find(command string, dirs ...string) (files []File, unfound []string) {
	f := finder{dirs: slices.Clone(dirs), vars: variables{}}
	f.follow(command, runtime.GOOS != "windows", false)
	return f.files, f.unfound
}

// A finder follows a command into its scripts. They share its variables and directories, as a sourced one would.
type finder struct {
	dirs []string
	vars variables
	// lost is set once the command has changed to a directory that is not known.
	lost    bool
	files   []File
	unfound []string
}

func (f *finder) follow(text string, isShell, nested bool) {
	r := reader{vars: f.vars}
	if isShell {
		r.read(strings.ReplaceAll(text, "\r\n", "\n"))
	} else {
		r.words = splitWords(text)
	}
	for _, w := range r.words {
		if w.role == directory {
			dirs := f.locate(w.text, fs.FileMode.IsDir)
			f.dirs = appendNew(f.dirs, dirs...)
			f.lost = f.lost || len(dirs) == 0 && w.written != ""
			continue
		}
		paths := f.locate(w.text, fs.FileMode.IsRegular)
		if !nested && w.role == commandName {
			paths = append(paths, scriptOnPath(w.text)...)
		}
		if len(paths) == 0 && w.hidesProgram(f.lost) {
			f.unfound = append(f.unfound, cmp.Or(w.written, w.text))
		}
		for _, path := range paths {
			f.add(path, w.role != argument, nested)
		}
	}
}

// hidesProgram reports whether a word that names no file here may name a program when the command runs.
func (w word) hidesProgram(lost bool) bool {
	isPath := w.role == interpreted || w.role == commandName && strings.ContainsAny(w.text, "/"+unknown)
	isInlineCode := w.role == interpreted && strings.ContainsAny(w.text, " \n")
	return isPath && !isInlineCode && (w.written != "" || lost)
}

func (f *finder) add(path string, run, nested bool) {
	if slices.ContainsFunc(f.files, func(file File) bool { return file.Path == path }) {
		return
	}
	script, program := examine(path, run)
	if nested && script == "" {
		return
	}
	if len(f.files) == maxFiles {
		f.unfound = append(f.unfound, path)
		return
	}
	f.files = append(f.files, File{Path: path, Sum: Sum(path), Program: program})
	if script != "" {
		f.dirs = appendNew(f.dirs, filepath.Dir(path))
		f.vars["0"] = path
		f.vars["BASH_SOURCE"] = path
		f.follow(script, !otherLanguage.MatchString(path) && !otherShebang.MatchString(script), true)
	}
}

// locate returns the files of a kind that a name or a pattern may mean.
func (f *finder) locate(name string, isKind func(fs.FileMode) bool) (paths []string) {
	if name == "" || strings.Contains(name, unknown) {
		return nil
	}
	dirs := f.dirs
	if filepath.IsAbs(name) {
		dirs = []string{""}
	}
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		matches, _ := filepath.Glob(path) // a name that is no valid pattern stands for itself
		paths = appendNew(paths, append(matches, path)...)
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !isKind(info.Mode())
	})
}

func appendNew(list []string, more ...string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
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

var (
	otherLanguage = lazyregexp.New(`(?i)\.(py|rb|pl|[mc]?js|ts|go|ps1|cmd|bat)$`)
	otherShebang  = lazyregexp.New(`^#!.*(python|ruby|perl|node|pwsh)`)
	shellName     = lazyregexp.New(`(?i)\.(ba|z)?sh$`)
)

// scriptOnPath returns the script that a command's name stands for, if it is one.
func scriptOnPath(name string) []string {
	path, err := exec.LookPath(name)
	if err != nil || filepath.Base(name) != name || isTerraform(name) || !startsAsScript(path) {
		return nil
	}
	return []string{path}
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
	program = run || info.Mode()&0o111 != 0 || shellName.MatchString(path) || otherLanguage.MatchString(path)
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
