package git

import (
	"strings"
	"testing"
)

func TestSubcommand(t *testing.T) {
	for line, want := range map[string]string{
		"clone --quiet source":                     "clone",
		"--literal-pathspecs ls-tree -z HEAD":      "ls-tree",
		"-c protocol.allow=never cat-file --batch": "cat-file",
		"--version": "--version",
	} {
		if got := subcommand(strings.Fields(line)); got != want {
			t.Errorf("git %s: got %q, want %q", line, got, want)
		}
	}
}
