package mention

import (
	"slices"
	"testing"

	"github.com/tfbisect/tfbisect/internal/terraform/tflang"
)

func TestWhichStringsNameAFile(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       bool
	}{
		{"a.tf", `output "o" { value = file("../a b.md") }`, true},
		{"a.tf", `output "o" { description = "see ../a b.md" }`, false},
		{"a.tf", `resource "t" "n" { description = trimspace(file("../a b.md")) }`, true},
		{"a.tf.json", `{"resource": {"t": {"n": {"description": "${file(\"../a b.md\")}"}}}}`, true},
		{"a.tf", `locals { a = 1 } # "../a b.md"`, false},
	} {
		file, _ := tflang.Parse([]byte(c.text), c.name)
		var m Mentions
		m.ScanFile(file)
		if m.SpellsOut("a b.md") != c.want || slices.Contains(m.Paths, "../a b.md") != c.want {
			t.Errorf("%s: got %+v", c.text, m)
		}
	}
}
