package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

func TestOnlyATextAnswerNamesTheLogs(t *testing.T) {
	p := &program{cache: cacheFlags{dir: t.TempDir()}}
	c, err := p.cache.open()
	if err != nil {
		t.Fatal(err)
	}
	run, err := c.NewRun()
	if err != nil {
		t.Fatal(err)
	}
	defer run.Close()
	if err := run.Write("logs/001.log", nil); err != nil {
		t.Fatal(err)
	}
	footer := "Run: " + run.ID + "\nLogs: " + filepath.Join(run.Dir, "logs") + "\n"
	for format, hasFooter := range map[string]bool{"text": true, "markdown": false, "json": false} {
		var out strings.Builder
		p.Out = &out
		err := p.answer(rootCommand(&program{}), &report.Report{Run: run.ID}, format)
		if err != nil || strings.HasSuffix(out.String(), footer) != hasFooter {
			t.Errorf("%s: %v\n%s", format, err, &out)
		}
	}
}
