package terragrunt

import (
	"strings"
	"testing"
)

func TestLineOfVersion(t *testing.T) {
	const source = "git::https://example.com/m?ref="
	for name, c := range map[string]struct {
		text string
		want int
	}{
		"in the source":    {"tag = \"v1.3.0\"\nsource = \"" + source + "v1.3.0\"", 2},
		"in a local":       {"source = \"" + source + "${local.tag}\"\n# tag = \"v1.3.0\"\ntag = \"v1.3.0\"", 3},
		"one of two equal": {"source = \"" + source + "${local.all.locals.web}\"\ndb = \"v1.3.0\"\nweb = \"v1.3.0\"", 3},
		"in no line":       {"locals {}\nterraform { source = local.all.source }", 2},
		"with no source":   {"locals {}", 0},
	} {
		var lines []textLine
		for i, text := range strings.Split(c.text, "\n") {
			lines = append(lines, textLine{number: i + 1, text: text})
		}
		if got := lineOfVersion(lines, callOf(source+"v1.3.0", ".")); got.number != c.want {
			t.Errorf("%s: got line %d, want %d", name, got.number, c.want)
		}
	}
}
