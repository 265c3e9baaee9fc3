package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/internal/output/report"
)

func TestAnswerRepeatsNoNoteAndPostsNoPath(t *testing.T) {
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
	for _, c := range []struct {
		format                    string
		together, note, hasFooter bool
	}{{"text", true, false, true}, {"text", false, true, true}, {"markdown", true, true, false}} {
		out, err := os.Create(filepath.Join(t.TempDir(), "out"))
		if err != nil {
			t.Fatal(err)
		}
		if p.Out, p.Err = out, os.Stderr; c.together {
			p.Err = out
		}
		r := &report.Report{Run: run.ID, Notes: []string{"Early", "Late"}}
		err = p.answer(rootCommand(&program{}), r, c.format, []string{"Early"})
		_ = out.Close()
		data, _ := os.ReadFile(out.Name())
		if text := string(data); err != nil || !strings.Contains(text, "Late") ||
			strings.Contains(text, "Early") != c.note || strings.HasSuffix(text, footer) != c.hasFooter {
			t.Errorf("%+v: %v\n%s", c, err, text)
		}
	}
}
