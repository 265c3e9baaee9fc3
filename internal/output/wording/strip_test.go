package wording

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/tfbisect/tfbisect/internal/output/layout"
)

func strip(letters string, style layout.Style) string {
	return result{history(letters)}.strip().Draw(style)
}

func TestStrip(t *testing.T) {
	far := strings.Repeat(".", 500)
	for _, c := range []struct {
		letters string
		width   int
		want    string
	}{
		{"", 80, ""},
		{"u.gbd.", 0, "1.0.0 ?·✓✗!· 1.5.0"},
		{far + "gbg" + far + "d", 31, "1.0.0 ······✓✗✓······! 1.1003.0"},
		{far + "gbg" + far + "d", 6, "·✓✗✓·!"},
		{far + "gbg" + far + "d", 4, "✓✗✓!"},
		{"gugugugb", 2, "?✗"},
	} {
		if got := strip(c.letters, layout.Style{Width: c.width}); got != c.want {
			t.Errorf("at %d columns: got %q, want %q", c.width, got, c.want)
		}
	}
}

func TestStripFitsAndKeepsTheFailure(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		side := rapid.StringMatching(`[gdu.]{0,200}`)
		width := rapid.IntRange(1, 120).Draw(t, "width")
		got := strip(side.Draw(t, "older")+"b"+side.Draw(t, "newer"), layout.Style{Color: true, Width: width})
		if ansi.StringWidth(got) > width || !strings.Contains(got, "✗") {
			t.Fatal(got)
		}
	})
}
