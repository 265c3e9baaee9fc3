package mention

import (
	"os"
	"strings"
)

// isWordEnd reports whether r cannot be part of a plain file name in a path, a list or a command line.
func isWordEnd(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`=:;,|&<>(){}/\\", r) }

// pathWords splits text into the words that may each be one step of a path. They are in lower case, since Windows and
// macOS find a file by any spelling.
func pathWords(text string) []string { return strings.FieldsFunc(strings.ToLower(text), isWordEnd) }

// smallFile returns a file's content, or nothing if it is too large to be searched for the names of others.
func smallFile(path string) string {
	const most = 1 << 20
	if info, err := os.Stat(path); err != nil || info.Size() > most {
		return ""
	}
	text, _ := os.ReadFile(path)
	return string(text)
}
