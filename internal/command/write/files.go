package write

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// A file is one of the user's own, as it was read.
type file struct {
	path string // with symbolic links resolved
	raw  []byte
	text string // UTF-8, with no byte order mark
}

// files are by the paths that they were asked for with.
type files map[string]*file

// open reads a file that may have to be edited.
func (d *Draft) open(path string) (*file, error) {
	if f := d.files[path]; f != nil {
		return f, nil
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	raw, err := os.ReadFile(resolved)
	if err != nil {
		return nil, err
	}
	text, err := encodingOf(raw).NewDecoder().Bytes(raw)
	if err != nil {
		return nil, err
	}
	d.files[path] = &file{path: resolved, raw: raw, text: string(text)}
	return d.files[path], nil
}

// openParsed is open for a file whose ranges come from an earlier reading.
func (d *Draft) openParsed(path string, parsed *tflang.File) (*file, error) {
	f, err := d.open(path)
	if err == nil && f.text != string(parsed.Bytes) {
		return nil, changedError(path)
	}
	return f, err
}

func encodingOf(raw []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(raw, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(raw, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(raw, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return encoding.Nop
}

// lineAround returns where the line with an offset starts, and where the next one does.
func (f *file) lineAround(offset int) (start, end int) {
	start = strings.LastIndex(f.text[:offset], "\n") + 1
	length := strings.Index(f.text[offset:], "\n")
	if length < 0 {
		return start, len(f.text)
	}
	return start, offset + length + 1
}

// line returns the span of a line, counted from 1.
func (f *file) line(number int) span {
	at := span{file: f}
	for range number {
		at.start, at.end = f.lineAround(at.end)
	}
	return at
}

func (f *file) newline() string {
	if strings.Contains(f.text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// A span is a part of a file's text.
type span struct {
	file       *file
	start, end int
}

func (s span) text() string { return s.file.text[s.start:s.end] }

// String gives the file and the line.
func (s span) String() string {
	return fmt.Sprintf("%s:%d", s.file.path, strings.Count(s.file.text[:s.start], "\n")+1)
}

// An edit puts other text in the place of a span.
type edit struct {
	span
	with string
}

// A change is all edits to one file, in order.
type change struct {
	*file
	edits []edit
}

// changesOf groups edits by file. One that several roots ask for is made once.
func changesOf(edits []edit) (changes []change, err error) {
	edits = slices.DeleteFunc(edits, func(e edit) bool { return e.text() == e.with })
	slices.SortStableFunc(edits, func(a, b edit) int {
		return cmp.Or(strings.Compare(a.file.path, b.file.path), a.start-b.start, a.end-b.end)
	})
	for _, e := range edits {
		if len(changes) == 0 || changes[len(changes)-1].path != e.file.path {
			changes = append(changes, change{e.file, []edit{e}})
			continue
		}
		c := &changes[len(changes)-1]
		last := c.edits[len(c.edits)-1]
		switch {
		case c.text != e.file.text:
			return nil, changedError(c.path)
		case e.start == last.start && e.end == last.end && e.with == last.with:
		case e.start < last.end:
			return nil, fmt.Errorf("%s would need two different edits: give each of its users a version of its own", e.span)
		default:
			c.edits = append(c.edits, e)
		}
	}
	return changes, nil
}

// applied returns a span's text after some edits, which are inside it and in order.
func (s span) applied(edits []edit) string {
	var text strings.Builder
	done := s.start
	for _, e := range edits {
		text.WriteString(s.file.text[done:e.start] + e.with)
		done = e.end
	}
	return text.String() + s.file.text[done:s.end]
}

// content returns the bytes to be written, or an error if more than the edits would change.
func (c change) content() ([]byte, error) {
	text := span{c.file, 0, len(c.text)}.applied(c.edits)
	if tflang.IsConfigFile(filepath.Base(c.path)) || filepath.Ext(c.path) == ".hcl" {
		if _, diags := tflang.Parse([]byte(text), c.path); diags.HasErrors() {
			return nil, fmt.Errorf("%s would not be valid after the edit: make it by hand", c.path)
		}
	}
	encoder := encodingOf(c.raw).NewEncoder()
	if unedited, _ := encoder.String(c.text); unedited != string(c.raw) {
		return nil, fmt.Errorf("%s has bytes that are not text in its encoding: edit it by hand", c.path)
	}
	return encoder.Bytes([]byte(text))
}

// realPath resolves a directory's links, as those of the files in it are.
func realPath(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return dir
}

// checkOwn refuses a file that was downloaded, or that belongs to another repository than the root.
func (r *Root) checkOwn(path string) error {
	inside, _ := filepath.Rel(r.dir, path) // the root itself may be anywhere
	for _, name := range strings.Split(filepath.ToSlash(inside), "/") {
		if name == ".terraform" || name == ".terragrunt-cache" {
			return fmt.Errorf("%s is in a downloaded module: change that module at its source", path)
		}
	}
	if repositoryOf(filepath.Dir(path)) != repositoryOf(r.dir) {
		return fmt.Errorf("%s is not in the same repository as the configuration: edit it there", path)
	}
	return nil
}

// repositoryOf returns the top of the git work tree or submodule that holds a directory, or "".
func repositoryOf(dir string) string {
	for !disk.Exists(filepath.Join(dir, ".git")) {
		if dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// depthOf counts the directories above one that are in its repository.
func depthOf(dir string) (depth int) {
	for top := repositoryOf(dir); top != "" && dir != top; dir = filepath.Dir(dir) {
		depth++
	}
	return depth
}
