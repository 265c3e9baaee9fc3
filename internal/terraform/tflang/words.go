package tflang

import "strings"

// IsWordEnd reports whether r cannot be part of a plain file name in a path, a list or a command line.
func IsWordEnd(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`=:;,|&<>(){}/\\", r) }

// PathWords splits text into the words that may each be one step of a path. They are in lower case, since Windows and
// macOS find a file by any spelling.
func PathWords(text string) []string { return strings.FieldsFunc(strings.ToLower(text), IsWordEnd) }
