package workspace

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/disk"
)

// notesOnMissing says what the copy lacks that a run might miss.
func (t *tree) notesOnMissing() []string {
	var notes []string
	for _, note := range []struct {
		paths  []string
		reason string
	}{
		{t.left, "node_modules directories and unreadable files are not copied"},
		{t.loops, "on Windows a link is replaced by a copy, which cannot hold itself"},
		{t.held, "files in such numbers are copied only if the configuration names them or runs a program"},
	} {
		if missing := t.listMissing(note.paths); missing != "" {
			notes = append(notes, fmt.Sprintf("The runs did not see %s: %s.", missing, note.reason))
		}
	}
	return notes
}

// listMissing names the first few of the paths that the copy lacks, relative to the root module.
func (t *tree) listMissing(paths []string) string {
	var missing []string
	for _, path := range paths {
		if rel, err := filepath.Rel(t.root, path); err == nil && !disk.Exists(t.place(path)) {
			missing = append(missing, rel)
		}
	}
	if len(missing) > 3 {
		missing = append(missing[:3], fmt.Sprintf("%d more", len(missing)-3))
	}
	return strings.Join(missing, ", ")
}
