// Package words holds the bits of English that messages share.
package words

import (
	"fmt"
	"strings"
)

// List joins the first few items, and counts the rest.
func List(items []string) string {
	const most = 12
	switch {
	case len(items) == 0:
		return "none"
	case len(items) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// Count writes a number with its noun, as in "1 release" and "2 releases".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Shorten cuts text to at most limit characters. Mask it first, as half a secret may not be recognised.
func Shorten(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return text
}
