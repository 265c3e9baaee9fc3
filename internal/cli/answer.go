package cli

import (
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/report"
	"github.com/tfbisect/tfbisect/internal/output/wording"
	"github.com/tfbisect/tfbisect/internal/secret/redact"
	"github.com/tfbisect/tfbisect/internal/util/disk"
	"github.com/tfbisect/tfbisect/workspace"
)

// answer prints an answer that has been saved. Text ends with where to find the run.
func (p *program) answer(cmd *cobra.Command, a report.Answer, format string) error {
	if err := wording.Write(p.Out, a, format, styleOf(cmd, p.Out)); err != nil || format != "text" {
		return err
	}
	_, err := io.WriteString(p.Out, p.footer(a.RunID()))
	return err
}

// footer names a saved run and its logs, or is empty if there is no such run.
func (p *program) footer(id string) string {
	c, err := p.cache.open()
	if err != nil || id == "" {
		return ""
	}
	run, err := c.Run(id)
	if err != nil {
		return ""
	}
	footer := "\nRun: " + run.ID + "\n"
	if logs := filepath.Join(run.Dir, "logs"); disk.Exists(logs) {
		footer += "Logs: " + inert.Text(withoutHome(logs)) + "\n"
	}
	return footer
}

// withoutHome writes the home directory as ~, since a text answer may be pasted in public.
func withoutHome(path string) string {
	masker := redact.New()
	home, _ := os.UserHomeDir() // without one, there is nothing to hide
	masker.AddEnv([]string{"HOME=" + home}, workspace.LooksSecret)
	return masker.Mask(path)
}
