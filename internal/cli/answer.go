package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/command/saved"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/secret/redact"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/internal/util/words"
	"github.com/tfbisect/tfbisect/workspace"
)

// answer prints an answer that has been saved. shown are the notes that progress has printed already. Text that
// lands in the same place does not repeat them; a file, JSON and Markdown must stand alone, and keep them.
func (p *program) answer(cmd *cobra.Command, a saved.Answer, format string, shown []string) error {
	if format != "text" {
		return a.Write(p.Out, format, report.Style{})
	}
	id, notes := partsOf(a)
	var footer []string
	if sameFile(p.Out, p.Err) {
		if n := dropNotes(notes, shown); n > 0 {
			footer = append(footer, "See also "+words.Count(n, "note")+" above.")
		}
	}
	if c, err := p.cache.open(); err == nil && id != "" {
		if run, err := c.Run(id); err == nil {
			footer = append(footer, "Run: "+run.ID)
			if logs := filepath.Join(run.Dir, "logs"); disk.Exists(logs) {
				footer = append(footer, "Logs: "+report.Plain(withoutHome(logs)))
			}
		}
	}
	if err := a.Write(p.Out, format, styleOf(cmd, p.Out)); err != nil || len(footer) == 0 {
		return err
	}
	_, err := fmt.Fprintf(p.Out, "\n%s\n", strings.Join(footer, "\n"))
	return err
}

// withoutHome writes the home directory as ~, since a text answer may be pasted in public.
func withoutHome(path string) string {
	masker := redact.New()
	home, _ := os.UserHomeDir() // without one, there is nothing to hide
	masker.AddEnv([]string{"HOME=" + home}, workspace.LooksSecret)
	return masker.Mask(path)
}

// partsOf returns an answer's run id and its lists of notes.
func partsOf(a saved.Answer) (id string, notes []*[]string) {
	switch a := a.(type) {
	case *report.Report:
		return a.Run, append(notes, &a.Notes)
	case *report.Upgrade:
		return a.Run, append(notes, &a.Notes)
	case *report.Check:
		for _, c := range a.Cases {
			if c.Bisect != nil {
				notes = append(notes, &c.Bisect.Notes)
			}
		}
		return a.Run, notes
	}
	return "", nil
}

// dropNotes takes the notes that were shown out of each list, and counts them.
func dropNotes(lists []*[]string, shown []string) (dropped int) {
	for _, notes := range lists {
		before := len(*notes)
		*notes = slices.DeleteFunc(*notes, func(note string) bool { return slices.Contains(shown, note) })
		dropped += before - len(*notes)
	}
	return dropped
}

// sameFile reports whether two streams lead to one terminal, pipe or file.
func sameFile(a, b io.Writer) bool {
	first, _ := a.(*os.File)
	second, _ := b.(*os.File)
	firstInfo, errFirst := first.Stat()
	secondInfo, errSecond := second.Stat()
	return errFirst == nil && errSecond == nil && os.SameFile(firstInfo, secondInfo)
}
